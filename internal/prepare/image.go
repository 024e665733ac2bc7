package prepare

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Image prepares an image of either format, as Module does. It returns the same image if nothing has to change.
// If a native binary contains SPIR-V that needs preparing, the result is that SPIR-V, prepared, instead of the
// binary.
func Image(img *image.Image, target openmp.Target) (*image.Image, error) {
	return Rewrite(img, func(code []byte) ([]byte, error) { return Module(code, target) })
}

// Structors prepares only an image's constructors and destructors, so that they can be listed.
func Structors(img *image.Image) (*image.Image, error) {
	return Rewrite(img, func(code []byte) ([]byte, error) {
		return Edit(code, func(e *spirv.Editor) bool {
			return runPasses(e, repair.TypePointers, link.Repair, structor.Normalize)
		})
	})
}

// Rewrite applies change to an image's SPIR-V, which for a native binary is the SPIR-V that it embeds. change
// returns nil if it changes nothing.
func Rewrite(img *image.Image, change func(code []byte) ([]byte, error)) (*image.Image, error) {
	source := img.Data
	if img.Format == image.Native {
		source = elffile.EmbeddedSPIRV(img.Data)
	}
	if img.Format == image.Native && source == nil {
		return img, checkNative(img)
	}
	if !spirv.Is(source) { // leave it to the driver to accept or refuse
		return img, nil
	}
	code, err := change(source)
	if err != nil || code == nil {
		return img, err
	}
	if img.Format == image.Native && !IsForCPU(img) && hasSpecConstants(source) {
		return nil, errkind.Errorf(errkind.ErrInvalidBinary,
			"the native binary was built from SPIR-V that needs repairs, with specialisation constants that it doesn't tell; "+
				"build it again with zeoffload build")
	}
	return WithCode(img, code)
}

// IsForCPU reports whether an image is a native binary of the CPU device.
func IsForCPU(img *image.Image) bool { return strings.HasPrefix(img.Description, "zeoffload CPU") }

func hasSpecConstants(code []byte) bool {
	m, err := spirv.Parse(code)
	return err == nil && len(m.SpecConstants()) > 0
}

// checkNative refuses a native binary whose constructors or destructors are not in the canonical form. Without
// its SPIR-V they can't be converted, and would be skipped.
func checkNative(img *image.Image) error {
	refuse := func(kind elfscan.Kind, sign string) error {
		return errkind.Errorf(errkind.ErrInvalidBinary,
			"the native binary has %vs that can't be run without its SPIR-V (%q); "+
				"load the SPIR-V, or build the binary with zeoffload build", kind, sign)
	}
	for _, k := range img.Kernels {
		if kind, marked := structor.KindOfKernel(k.Name); marked {
			return refuse(kind, k.Name)
		}
	}
	names := img.GlobalNames()
	for kind, parts := range [][2]string{{ctordtor.InitKernel, "llvm.global_ctors"}, {ctordtor.FiniKernel, "llvm.global_dtors"}} {
		kernel, table := parts[0], parts[1]
		if slices.Contains(names, table) {
			return refuse(elfscan.Kind(kind), table)
		}
		symbols, _ := elfscan.Decode(names, elfscan.Kind(kind)) // ctordtor reports a bad name
		if len(symbols) > 0 && !slices.ContainsFunc(img.Kernels, func(k image.Kernel) bool { return k.Name == kernel }) {
			return refuse(elfscan.Kind(kind), symbols[0].Name)
		}
	}
	return nil
}
