package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/zeoffload/zeoffload/internal/toolchain/tempdir"
)

// Language chooses between cc and c++, which differ as clang and clang++ do.
type Language string

// The languages, as clang's --driver-mode names them.
const (
	C   Language = "gcc"
	CXX Language = "g++"
)

// Run runs clang with the user's arguments. If clang fails, it has already printed why, and the error is an
// *exec.ExitError.
func Run(language Language, args []string) error {
	j, err := newJob(context.Background(), language)
	if err != nil {
		return err
	}
	return j.runForUser(args)
}

// runForUser runs clang with this process's standard streams.
func (j job) runForUser(args []string) error {
	j.shows = slices.Contains(args, "-###")
	j.stdin, j.stdout, j.stderr = os.Stdin, os.Stdout, os.Stderr
	return j.dispatch(args)
}

// dispatch chooses the configuration and the steps that suit the kinds of input.
func (j job) dispatch(args []string) error {
	r, err := readRequest(args)
	if err != nil {
		return err
	}
	switch {
	case len(r.kernels) > 0 && len(r.sources) > 0:
		return fmt.Errorf("%s is OpenCL and %s is not; compile them apart, and join their images with zeoffload link",
			args[r.kernels[0]], args[r.sources[0]])
	case len(r.kernels) > 0 || r.onlyImages:
		// clang's default configuration file would be meant for the host.
		return j.run(slices.Concat([]string{"--no-default-config"}, r.standard(), r.withLanguages(args)), "opencl.cfg")
	case r.deviceOnly && r.links:
		return j.linkImage(args, r)
	}
	return j.run(args, "openmp.cfg", "openmp-link.cfg")
}

// job is what every run of clang for one command has in common.
type job struct {
	ctx      context.Context
	clang    string
	language Language
	folder   string // has the configuration files and the tools
	shows    bool   // -### was given: print the commands, and run none
	workDir  string // or "" for the current folder

	stdin          io.Reader
	stdout, stderr io.Writer
}

func newJob(ctx context.Context, language Language) (job, error) {
	clang, err := Find()
	if err != nil {
		return job{}, err
	}
	folder, err := configFolder()
	return job{ctx: ctx, clang: clang, language: language, folder: folder}, err
}

func (j job) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(j.ctx, program, args...)
	cmd.Dir = j.workDir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = j.stdin, j.stdout, j.stderr
	cmd.WaitDelay = time.Second // after a cancellation, its children may hold the pipes open
	return cmd
}

func (j job) run(args []string, configs ...string) error {
	cmd := j.command(j.clang, "--driver-mode="+string(j.language))
	for _, config := range configs {
		cmd.Args = append(cmd.Args, "--config="+filepath.Join(j.folder, config))
	}
	cmd.Args = append(cmd.Args, args...)
	// The device has no sanitizer runtime. A configuration file can't turn the sanitizers off, as its options come
	// before the user's.
	sanitizes := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-fsanitize=") })
	if sanitizes && slices.Contains(configs, "openmp.cfg") {
		cmd.Args = append(cmd.Args, "-Xarch_spirv64", "-fno-sanitize=all")
	}
	if j.shows {
		fmt.Fprintln(os.Stderr, shellquote.Join(cmd.Args...))
	}
	return cmd.Run()
}

// linkImage compiles several sources and links them into one image. clang itself never links under
// --offload-device-only.
func (j job) linkImage(args []string, r *request) (err error) {
	scratch, removeScratch, err := tempdir.New("zeoffload-cc-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeScratch()) }()
	var flags, inputs []string
	for i, arg := range args {
		if !slices.Contains(r.sources, i) && !slices.Contains(r.objects, i) {
			flags = append(flags, arg)
		}
	}
	for _, i := range slices.Sorted(slices.Values(slices.Concat(r.sources, r.objects))) {
		input := args[i]
		if slices.Contains(r.sources, i) {
			input = filepath.Join(scratch, fmt.Sprintf("%d-%s.spv", i, filepath.Base(args[i])))
			if err := j.run(slices.Concat(flags, []string{"-Qunused-arguments", "-c", args[i], "-o", input}), "openmp.cfg"); err != nil {
				return err
			}
		}
		inputs = append(inputs, input)
	}
	link := j.command(filepath.Join(j.folder, "spirv-link"), append(inputs, "-o", r.output)...)
	if j.shows {
		fmt.Fprintln(os.Stderr, shellquote.Join(link.Args...))
		return nil
	}
	return link.Run()
}

// request is what the driver needs to know about clang's arguments. The lists hold indexes into the arguments.
type request struct {
	kernels     []int // OpenCL C or C++
	capitalized []int // those kernels whose suffix clang doesn't know, such as .CL
	sources     []int // C or C++
	objects     []int
	hasC        bool // some kernels are OpenCL C
	hasCXX      bool // some kernels are C++ for OpenCL
	hasStd      bool
	onlyImages  bool // all the inputs are SPIR-V
	deviceOnly  bool
	links       bool
	output      string
}

// takesValue lists the options of clang whose value is the next argument, which must not be mistaken for an
// input file.
var takesValue = strings.Fields(`-o -x -I -L -D -U -l -B -T -u -z -e -MF -MT -MQ -MJ -include -imacros -isystem -iquote -idirafter -isysroot
	-include-pch -target --sysroot -Xclang -Xlinker -Xassembler -Xpreprocessor -Xoffload-linker -Xoffload-compiler -Xarch_device -Xarch_host -mllvm`)

func readRequest(args []string) (*request, error) {
	r := &request{links: true, output: "a.spv"}
	language := "none"
	images := 0
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if slices.Contains(takesValue, arg) && i+1 < len(args) {
			i++
			arg += args[i]
		}
		switch {
		case arg == "-c" || arg == "-S" || arg == "-E" || arg == "-M" || arg == "-MM" || arg == "-fsyntax-only":
			r.links = false
		case arg == "--offload-device-only":
			r.deviceOnly = true
		case strings.HasPrefix(arg, "-cl-std=") || strings.HasPrefix(arg, "-std="):
			r.hasStd = true
		case strings.HasPrefix(arg, "-x"):
			language = arg[2:]
		case strings.HasPrefix(arg, "-o"):
			r.output = arg[2:]
		case arg == "-" || !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "@"):
			r.addInput(i, language, strings.TrimPrefix(suffix(arg), "."))
			if language == "none" && suffix(arg) != filepath.Ext(arg) {
				r.capitalized = append(r.capitalized, i)
			}
			if filepath.Ext(arg) == ".spv" {
				images++
			}
		}
	}
	r.onlyImages = images > 0 && images == len(r.sources)+len(r.objects) && !r.deviceOnly
	if r.hasC && r.hasCXX && !r.hasStd {
		return nil, errors.New("OpenCL C and C++ for OpenCL have different standards; compile them apart, and join their images with zeoffload link")
	}
	return r, nil
}

func (r *request) addInput(i int, language, extension string) {
	if language == "none" {
		language = extension
	}
	switch language {
	case "cl":
		r.kernels = append(r.kernels, i)
		r.hasC = true
	case "clcpp":
		r.kernels = append(r.kernels, i)
		r.hasCXX = true
	case "c", "c++", "cc", "cp", "cpp", "cxx", "C", "CPP", "i", "ii":
		r.sources = append(r.sources, i)
	default:
		r.objects = append(r.objects, i)
	}
}

// standard returns the flag for the newest standard of the kernels' language, unless the user chose a standard.
func (r *request) standard() []string {
	switch {
	case r.hasStd:
	case r.hasC:
		return []string{"-cl-std=CL3.0"}
	case r.hasCXX:
		return []string{"-cl-std=CLC++2021"}
	}
	return nil
}

// withLanguages puts an -x before each kernel whose language clang can't tell from its suffix.
func (r *request) withLanguages(args []string) (all []string) {
	isForced := false // by an -x that was added here
	for i, arg := range args {
		isInput := slices.Contains(r.kernels, i) || slices.Contains(r.objects, i)
		switch {
		case slices.Contains(r.capitalized, i):
			all = append(all, "-x", suffix(arg)[1:])
			isForced = true
		case strings.HasPrefix(arg, "-x"):
			isForced = false
		case isInput && isForced:
			all = append(all, "-x", "none")
			isForced = false
		}
		all = append(all, arg)
	}
	return all
}
