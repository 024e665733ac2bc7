package image

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	expected = "expected SPIR-V, an LLVM offload container, a host binary that embeds one, or a native device binary"

	ourCompilers = "zeoffload cc or zeoffload c++"
)

// language is the offload model that device code was written for, if known.
type language int

const (
	openMP language = iota + 1
	cuda
	hip
	sycl
)

// retargetAdvice is for code that was compiled for some other device.
var retargetAdvice = map[language]string{
	openMP: "it was built for another device: build it with " + ourCompilers,
	cuda:   "CUDA code runs only on NVIDIA's GPUs: port it to HIP, SYCL or OpenMP, and compile that for SPIR-V",
	hip:    "it was built for another vendor's GPUs: compile the HIP source with --offload=spirv64, as chipStar does",
	sycl:   "add spir64 to -fsycl-targets",
}

// linkAdvice is for bitcode that becomes SPIR-V when it is linked.
var linkAdvice = map[language]string{
	hip:  "link it first, or compile it without -fgpu-rdc",
	sycl: "link it first with -fsycl, and use the executable or shared library",
}

// finding describes something that was found where a usable device image was expected.
type finding struct {
	what   string
	advice string // what to do about it; replaced by better advice if the container names a target
	// notDeviceCode marks something that is normal in an archive, such as a plain host object.
	notDeviceCode bool
	// rightTarget marks code for a SPIR-V target that has not been compiled to SPIR-V yet.
	rightTarget bool
}

func (f finding) String() string {
	if f.advice == "" {
		return f.what
	}
	return f.what + " (" + f.advice + ")"
}

// isSPIRVTriple reports whether code for a target is compiled to vendor-neutral SPIR-V.
func isSPIRVTriple(triple string) bool {
	arch, rest, _ := strings.Cut(triple, "-")
	return (arch == "spirv64" || arch == "spir64" || strings.HasPrefix(arch, "spirv64v")) && !strings.HasPrefix(rest, "amd")
}

// refuse handles data that is not a device image. If it is the whole file, refuse returns the error. If it is
// an entry of a container, refuse records it for explainNoImages and returns nil, as other entries may be
// usable.
func (p *parser) refuse(f finding, outer scope) error {
	switch {
	case outer.isWholeFile():
		return invalidf("%s; %s", f, expected)
	case outer.isMember && f.notDeviceCode:
		return nil
	}
	if outer.Triple != "" {
		f.advice = adviseForTarget(f, outer)
		f.rightTarget = isSPIRVTriple(outer.Triple)
		f.what += fmt.Sprintf(" for %.100q", outer.Triple)
	}
	const enough = 8
	if !slices.Contains(p.skipped, f) && len(p.skipped) < enough {
		p.skipped = append(p.skipped, f)
	}
	return nil
}

// adviseForTarget gives the advice for an entry whose container names its target.
func adviseForTarget(f finding, s scope) string {
	switch {
	case !isSPIRVTriple(s.Triple):
		return cmp.Or(retargetAdvice[s.language], "compile its source for spirv64")
	case f != bitcode:
		return f.advice
	case s.language == openMP && strings.HasPrefix(s.Triple, "spirv64"): // this is clang's triple; Intel's icpx uses spir64
		return "compile it without -flto and -foffload-lto"
	}
	return cmp.Or(linkAdvice[s.language], "link it first, and use the executable or shared library")
}

// explainNoImages returns the error for a well-formed container that has no usable image.
func (p *parser) explainNoImages() error {
	// Advice to add a SPIR-V target would be wrong for a file that has one.
	hasRightTarget := slices.ContainsFunc(p.skipped, func(f finding) bool { return f.rightTarget })
	var whats, advice []string
	for _, f := range p.skipped {
		if !slices.Contains(whats, f.what) {
			whats = append(whats, f.what)
		}
		if f.advice != "" && f.rightTarget == hasRightTarget && !slices.Contains(advice, f.advice) {
			advice = append(advice, f.advice)
		}
	}
	subject := cmp.Or(p.subject, "an offload container")
	var summary finding
	switch {
	case len(whats) > 0:
		summary = finding{what: subject + " with only " + strings.Join(whats, ", "), advice: strings.Join(advice, "; ")}
	case p.subject != "":
		summary = finding{what: subject + " with no device code", advice: "build it with " + ourCompilers}
	default:
		summary = finding{what: subject + " with no images"}
	}
	return invalidf("%s; expected SPIR-V for spirv64", summary)
}
