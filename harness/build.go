package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/plugin"
)

type buildReport struct {
	File   string `json:"file"`
	Device string `json:"device,omitempty"`
	Output string `json:"output"`
	Bytes  int    `json:"bytes"`
	outcome
}

func (*buildReport) text() string { return "" }

// buildRequest is the flags of the build command.
type buildRequest struct {
	device      plugin.Selector
	image       int
	imageChosen bool // --image was given
	options     string
	libraries   []string
	portable    bool
}

func (a *app) buildCommand() *cobra.Command {
	r := &buildReport{}
	request := &buildRequest{}
	cmd := &cobra.Command{
		Use:   "build IMAGE -o FILE",
		Short: "Build an image into a device's native binary, and run none of it",
		Args:  oneImage,
		RunE: func(cmd *cobra.Command, args []string) error {
			r.File = args[0]
			if r.Output == "" {
				return errors.New("expected -o FILE")
			}
			request.imageChosen = cmd.Flags().Changed("image")
			return a.finish(r, a.build(r, request))
		},
	}
	cmd.Flags().StringVarP(&r.Output, "output", "o", "", "write the binary to `FILE`")
	cmd.Flags().IntVar(&request.image, "image", 0, "the file's image number `N`, from 'zeoffload inspect', if it has several")
	cmd.Flags().StringVar(&request.options, "options", "", "pass `TEXT` to the driver's compiler, after the image's own options")
	cmd.Flags().StringArrayVar(&request.libraries, "lib", nil, "an `IMAGE` to link in if its exports are needed, which a binary for the CPU then carries; repeatable")
	cmd.Flags().BoolVar(&request.portable, "portable", false, "build for every processor of this architecture, to load there with no C compiler")
	deviceFlag(cmd, "", func(text string) { request.device = plugin.Selector(text) })
	return cmd
}

// readOne returns the one image of a file. The members of an archive are linked.
func readOne(path, advice string) (*image.Image, error) {
	switch images, err := image.ReadFile(path); {
	case err != nil:
		return nil, err
	case len(images) == 1:
		return images[0], nil
	case prepare.IsArchive(images):
		return prepare.LinkFile(path, images)
	default:
		return nil, fmt.Errorf("%s holds %d images; %s", path, len(images), advice)
	}
}

// read returns the image to build.
func (b *buildRequest) read(path string) (*image.Image, error) {
	if !b.imageChosen {
		return readOne(path, "choose one with --image")
	}
	images, err := image.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if b.image < 0 || b.image >= len(images) {
		return nil, fmt.Errorf("%s: no image %d: the last is number %d", path, b.image, len(images)-1)
	}
	return images[b.image], nil
}

// readLibraries reads the files that --lib names.
func readLibraries(paths []string) ([]plugin.Library, error) {
	var libraries []plugin.Library
	for _, path := range paths {
		img, err := readOne(path, "a library must have one")
		if err != nil {
			return nil, err
		}
		// The name is saved in the binary, which shouldn't depend on where it was built.
		libraries = append(libraries, plugin.Library{Name: filepath.Base(path), Image: img})
	}
	return libraries, nil
}

func (a *app) build(r *buildReport, request *buildRequest) error {
	for _, path := range append([]string{r.File}, request.libraries...) {
		if isSameFile(path, r.Output) {
			return fmt.Errorf("%s: the binary would overwrite the image", r.Output)
		}
	}
	img, err := request.read(r.File)
	if err != nil {
		return err
	}
	libraries, err := readLibraries(request.libraries)
	if err != nil {
		return err
	}
	p, err := plugin.Open(append(a.options(), plugin.WithLibraries(libraries...))...)
	if err != nil {
		return err
	}
	err = r.build(p, img, request)
	return errors.Join(err, p.Close())
}

func (r *buildReport) build(p *plugin.Plugin, img *image.Image, request *buildRequest) error {
	selector := request.device
	if request.portable && selector == plugin.Default {
		selector = plugin.CPU
	}
	d, err := p.Device(selector)
	if err != nil {
		return err
	}
	r.Device = d.Properties().Name
	options := []device.LoadOption{device.WithName(r.File), device.WithBuildOptions(request.options)}
	if d.Properties().Type != device.CPU && isLibrary(img) {
		options = append(options, device.AsLibrary())
	}
	build := d.Build
	if request.portable {
		build = d.BuildPortable
	}
	binary, err := build(img, options...)
	if err != nil {
		return fmt.Errorf("%s: %w", r.File, err)
	}
	warnOfRefusedKernels(binary)
	r.Bytes = len(binary)
	return os.WriteFile(r.Output, binary, 0o666)
}

// warnOfRefusedKernels names the kernels that a binary for the CPU device has no code for.
func warnOfRefusedKernels(binary []byte) {
	saved, err := cpubinary.Open(binary)
	if err != nil { // it is another driver's
		return
	}
	for _, refused := range saved.Refused {
		notice(fmt.Sprintf("warning: kernel %q can't run: %s", refused.Name, refused.Reason))
	}
}

// isLibrary reports whether an image exports functions and has no kernel to launch. A GPU's compiler
// would drop those functions, unless it is told that it is building a library.
func isLibrary(img *image.Image) bool {
	canBeLaunched := func(k image.Kernel) bool { return k.Name != ctordtor.InitKernel && k.Name != ctordtor.FiniKernel }
	return len(img.Functions) > 0 && !slices.ContainsFunc(img.Kernels, canBeLaunched)
}
