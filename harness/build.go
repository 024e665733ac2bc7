package harness

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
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
	device  plugin.Selector
	image   int
	options string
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
			img, err := request.read(r.File, r.Output, cmd.Flags().Changed("image"))
			if err == nil {
				err = a.withPlugin(func(p *plugin.Plugin) error { return r.build(p, img, request) })
			}
			return a.finish(r, err)
		},
	}
	cmd.Flags().StringVarP(&r.Output, "output", "o", "", "write the binary to `FILE`")
	cmd.Flags().IntVar(&request.image, "image", 0, "the file's image number `N`, from 'zeoffload inspect', if it has several")
	cmd.Flags().StringVar(&request.options, "options", "", "pass `TEXT` to the driver's compiler, after the image's own options")
	deviceFlag(cmd, "", func(text string) { request.device = plugin.Selector(text) })
	return cmd
}

// read returns the image to build. chosen says whether --image was given; without it, an archive's members are linked.
func (b *buildRequest) read(path, output string, chosen bool) (*image.Image, error) {
	if isSameFile(path, output) {
		return nil, fmt.Errorf("%s: the binary would overwrite the image", output)
	}
	switch images, err := image.ReadFile(path); {
	case err != nil:
		return nil, err
	case len(images) > 1 && !chosen && prepare.IsArchive(images):
		return prepare.LinkFile(path, images)
	case len(images) > 1 && !chosen:
		return nil, fmt.Errorf("%s holds %d images; choose one with --image", path, len(images))
	case b.image < 0 || b.image >= len(images):
		return nil, fmt.Errorf("%s: no image %d: the last is number %d", path, b.image, len(images)-1)
	default:
		return images[b.image], nil
	}
}

func (r *buildReport) build(p *plugin.Plugin, img *image.Image, request *buildRequest) error {
	d, err := p.Device(request.device)
	if err != nil {
		return err
	}
	r.Device = d.Properties().Name
	binary, err := d.Build(img, device.WithName(r.File), device.WithBuildOptions(request.options))
	if err != nil {
		return fmt.Errorf("%s: %w", r.File, err)
	}
	r.Bytes = len(binary)
	return os.WriteFile(r.Output, binary, 0o666)
}
