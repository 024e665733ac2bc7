package harness

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/plugin"
)

// request is what `run` is asked to do.
type request struct {
	path    string
	index   int // of the image in the file, or -1 to choose
	device  plugin.Selector
	watches []watch
	kernel  string
	grid    device.Grid
	args    []argSpec
}

const runHelp = `Load an image, run its constructors, launch a kernel if one is named, and run its
destructors. Watched globals are printed after each stage, and buffers after the kernel.

TYPE is ` + scalarNames + `. A SPEC is one of:
  i32=5          a value
  i32[16]        a buffer of 16 zeros
  f32[]=1,2,3    a buffer of these values
  u8[]=@FILE     a buffer of the file's bytes
  local=BYTES    work-group memory`

func (a *app) runCommand() *cobra.Command {
	r := request{grid: device.Grid{Groups: device.Dim{X: 1}}}
	r.index = -1
	cmd := &cobra.Command{
		Use:     "run IMAGE",
		Short:   "Run an image's constructors, a kernel and its destructors",
		Long:    runHelp,
		Example: "  zeoffload run order.spv --watch trace:i32 --kernel scale --groups 2 --group-size 4 --arg 'i32[8]' --arg i32=10",
		Args:    oneImage,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range []string{"groups", "group-size", "arg"} {
				if cmd.Flags().Changed(name) && r.kernel == "" {
					return fmt.Errorf("--%s needs --kernel", name)
				}
			}
			r.path = args[0]
			return a.run(&r)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Func("device", "`cpu|gpu|N`, where N is a number from 'zeoffload devices' (default: the first GPU, else cpu)", func(text string) error {
		r.device = plugin.Selector(text)
		if _, err := strconv.ParseUint(text, 10, 31); err != nil && r.device != plugin.CPU && r.device != plugin.GPU {
			return errors.New("expected cpu, gpu or a number")
		}
		return nil
	})
	flags.Func("image", "the file's image number `N`, from 'zeoffload inspect' (default: the first with the kernel)", func(text string) (err error) {
		if r.index, err = strconv.Atoi(text); err != nil || r.index < 0 {
			return errors.New("expected a number from 0")
		}
		return nil
	})
	flags.Func("watch", "a global to print, as `NAME:TYPE`; repeatable", func(text string) error {
		w, err := parseWatch(text)
		r.watches = append(r.watches, w)
		return err
	})
	flags.Func("kernel", "the `NAME` of a kernel to launch", func(text string) error {
		if r.kernel != "" || text == "" {
			return errors.New("expected the name of one kernel")
		}
		r.kernel = text
		return nil
	})
	flags.Func("groups", "the number of work-groups, as `X[,Y[,Z]]` (default 1)", func(text string) (err error) {
		r.grid.Groups, err = parseDim(text)
		return err
	})
	flags.Func("group-size", "the work-items in a group, as `X[,Y[,Z]]` (default: what the kernel requires, else 1)", func(text string) (err error) {
		r.grid.GroupSize, err = parseDim(text)
		return err
	})
	flags.Func("arg", "the kernel's next argument, as a `SPEC`; repeatable", func(text string) error {
		spec, err := parseArg(text)
		r.args = append(r.args, spec)
		return err
	})
	return cmd
}
