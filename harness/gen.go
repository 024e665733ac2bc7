package harness

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/cli/gen"
	"github.com/zeoffload/zeoffload/plugin"
)

type genReport struct {
	Files  []string `json:"files"`
	Output string   `json:"output"`
	Image  string   `json:"image"`
	Bytes  int      `json:"bytes"` // of the image
	outcome
}

func (*genReport) text() string { return "" }

// genRequest is the flags of the gen command.
type genRequest struct {
	gen.Options
	clangFlags []string
	libraries  []string
	portable   bool
}

func (a *app) genCommand() *cobra.Command {
	r := &genReport{}
	request := &genRequest{}
	cmd := &cobra.Command{
		Use:   "gen SOURCE... [-- CLANG-FLAG...]",
		Short: "Compile kernels, and write the Go that embeds, loads and launches them",
		Long: "Compile and link OpenCL C, C++ for OpenCL, C or C++, as 'zeoffload cc -O2' does. Write the image, and a Go file that has\n" +
			"a type for each structure, a method for each kernel and accessors for the globals. Use it from a Go file:\n\n" +
			"  //go:generate go tool zeoffload gen kernels.cl -- -DTILE=16",
		RunE: func(cmd *cobra.Command, args []string) error {
			r.Files = args
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				r.Files = args[:dash]
				request.clangFlags = args[dash:]
			}
			if err := request.complete(r); err != nil {
				return err
			}
			return a.finish(r, a.generate(r, request))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Name, "name", "Kernels", "the `NAME` of the type that has the methods")
	flags.StringVarP(&r.Output, "output", "o", "", "write the Go to `FILE`, and the image beside it as .bin (default: the name in small letters, then _gen.go)")
	flags.StringVar(&request.Package, "package", "", "the `NAME` of the Go package (default: that of the other Go files in the folder, else main)")
	flags.StringVar(&request.Prefix, "prefix", "", "start the names of structures, enumerations and their constants with `TEXT`")
	flags.StringArrayVar(&request.Skip, "skip", nil, "write no Go for the kernel or global `NAME`; repeatable")
	flags.BoolVar(&request.portable, "portable", false, "embed code for every processor of this architecture too, so that the program needs no C compiler")
	flags.StringArrayVar(&request.libraries, "lib", nil, "with --portable, an `IMAGE` to carry if its exports are needed; repeatable")
	return cmd
}

// complete fills in the defaults, and reports a misuse.
func (g *genRequest) complete(r *genReport) error {
	r.Output = cmp.Or(r.Output, strings.ToLower(g.Name)+"_gen.go")
	stem, isGo := strings.CutSuffix(r.Output, ".go")
	switch {
	case len(r.Files) == 0:
		return errors.New("expected a SOURCE")
	case !isGo:
		return errors.New("expected -o FILE.go")
	case len(g.libraries) > 0 && !g.portable:
		return errors.New("--lib needs --portable; to link an image into this one, list it with the sources")
	}
	r.Image = stem + ".bin"
	g.ImageFile = filepath.Base(r.Image)
	g.Package = cmp.Or(g.Package, packageIn(filepath.Dir(r.Output)))
	return g.Check()
}

// packageIn returns the name of the Go package in a folder.
func packageIn(folder string) string {
	if name := os.Getenv("GOPACKAGE"); name != "" && isSameFile(folder, ".") { // go generate sets it
		return name
	}
	p, _ := build.ImportDir(folder, 0) // it finds the name even if the package has errors
	return cmp.Or(p.Name, "main")
}

func (a *app) generate(r *genReport, request *genRequest) error {
	if err := r.checkOutputs(slices.Concat(r.Files, request.libraries)); err != nil {
		return err
	}
	program, err := gen.Compile(r.Files, request.clangFlags, request.Skip)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return fmt.Errorf("clang failed on %w", err)
	}
	if err != nil {
		return err
	}
	source, err := program.Go(request.Options)
	if err != nil {
		return err
	}
	code := program.Image.Data
	if request.portable {
		code, err = a.buildPortable(program.Image, request.libraries)
		if err != nil {
			return err
		}
	}
	r.Bytes = len(code)
	if err := renameio.WriteFile(r.Image, code, 0o666); err != nil {
		return err
	}
	r.warnOfSourcesInPackage()
	return renameio.WriteFile(r.Output, source, 0o666)
}

// checkOutputs refuses to replace a file that an earlier run didn't write.
func (r *genReport) checkOutputs(inputs []string) error {
	if slices.ContainsFunc(inputs, func(path string) bool { return isSameFile(path, r.Image) }) {
		return fmt.Errorf("%s: the image would overwrite an input", r.Image)
	}
	if _, err := os.Stat(filepath.Dir(r.Output)); err != nil {
		return err
	}
	source, err := os.ReadFile(r.Output)
	switch {
	case err == nil && bytes.HasPrefix(source, []byte(gen.Header)):
		return nil
	case err == nil:
		return fmt.Errorf("%s was not written by zeoffload gen; choose another file with -o", r.Output)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if _, err := image.ReadFile(r.Image); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is there and is not an image; choose another file with -o", r.Image)
	}
	return nil
}

// warnOfSourcesInPackage warns of C and C++ that the go command would take for part of the package, and then
// refuse or compile for the host.
func (r *genReport) warnOfSourcesInPackage() {
	folder := filepath.Dir(r.Output)
	for _, path := range r.Files {
		isInPackage, _ := build.Default.MatchFile(folder, filepath.Base(path)) // false for a file that can't be read
		if isInPackage && isSameFile(filepath.Dir(path), folder) {
			notice(path + " is in the Go package's folder, so go build will take it for host code; " +
				"move it to a folder of its own, or start it with the line //go:build ignore")
		}
	}
}

func (a *app) buildPortable(img *image.Image, libraryPaths []string) (binary []byte, err error) {
	libraries, err := readLibraries(libraryPaths)
	if err != nil {
		return nil, err
	}
	p, err := plugin.Open(append(a.options(), plugin.WithLibraries(libraries...))...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	d, err := p.Device(plugin.CPU)
	if err != nil {
		return nil, err
	}
	native, err := d.BuildPortable(img)
	warnOfRefusedKernels(native)
	return native, err
}
