package harness

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/prepare"
)

type linkReport struct {
	Files   []string `json:"files"`
	Output  string   `json:"output"`
	Bytes   int      `json:"bytes"`
	Imports []symbol `json:"imports"`
	outcome
}

func (*linkReport) text() string { return "" }

func (a *app) linkCommand() *cobra.Command {
	r := &linkReport{Imports: []symbol{}}
	cmd := &cobra.Command{
		Use:   "link IMAGE... -o FILE",
		Short: "Link the device code of several files into one SPIR-V image",
		Long: "Link the SPIR-V in these files, and in every member of those that are archives, into one image.\n" +
			"What none of them defines stays an import, for the device or a library to supply.",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || r.Output == "" {
				return errors.New("expected IMAGE... -o FILE")
			}
			r.Files = args
			return a.finish(r, r.link())
		},
	}
	cmd.Flags().StringVarP(&r.Output, "output", "o", "", "write the image to `FILE`")
	return cmd
}

func (r *linkReport) link() error {
	var units []prepare.Unit
	for _, path := range r.Files {
		if isSameFile(path, r.Output) {
			return fmt.Errorf("%s: the output would overwrite an input", r.Output)
		}
		images, err := image.ReadFile(path)
		if err != nil {
			return err
		}
		more, err := prepare.Units(path, images)
		if err != nil {
			return err
		}
		units = append(units, more...)
	}
	linked, err := prepare.Link(units)
	if err != nil {
		return err
	}
	r.Bytes = len(linked.Data)
	for _, name := range linked.Imports {
		r.Imports = append(r.Imports, symbolOf(name))
	}
	return os.WriteFile(r.Output, linked.Data, 0o666)
}

// isSameFile reports whether two paths lead to one file. It is false if either is missing.
func isSameFile(first, second string) bool {
	a, _ := os.Stat(first)
	b, _ := os.Stat(second)
	return os.SameFile(a, b)
}
