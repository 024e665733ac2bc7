package harness

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
)

// runRequest is what `run` is asked to do.
type runRequest struct {
	job          job.Job
	image        job.Image
	launch       job.Launch
	timeout      time.Duration
	trace        string
	saves        []*save
	compileFlags []string
}

const runHelp = `Load an image, run its constructors, launch a kernel if one is named, and run its
destructors. Watched globals are printed after each stage, and buffers after the kernel.
IMAGE may also be a source file, which is compiled first.

TYPE is ` + values.TypeNames + `, or a structure.
A buffer is named argN after its position, unless its SPEC starts with NAME:. A SPEC is one of:
` + values.SpecForms

func (a *app) runCommand() *cobra.Command {
	r := &runRequest{image: job.Image{Index: job.Any}}
	cmd := &cobra.Command{
		Use:     "run IMAGE",
		Short:   "Run an image's constructors, a kernel and its destructors",
		Long:    runHelp,
		Example: "  zeoffload run order.spv --watch trace:i32 --kernel scale --groups 2 --group-size 4 --arg 'i32[8]' --arg i32=10",
		Args:    oneImage,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range []string{"groups", "group-size", "arg"} {
				if cmd.Flags().Changed(name) && r.launch.Kernel.Name == "" {
					return fmt.Errorf("--%s needs --kernel", name)
				}
			}
			r.image.Path = args[0]
			r.job.Images = []job.Image{r.image}
			if r.launch.Kernel.Name != "" {
				r.job.Launches = []job.Launch{r.launch}
			}
			if err := r.checkSaves(); err != nil {
				return err
			}
			return a.run(r)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	deviceFlag(cmd, "", func(name string) { r.job.Device = name })
	flags.Func("image", "the file's image number `N`, from 'zeoffload inspect' (default: the first with the kernel)", r.setImage)
	flags.StringArrayVar(&r.job.Libraries, "lib", nil, "an `IMAGE` to link in if its exports are needed; repeatable")
	flags.Func("watch", "a global to print, as `NAME:TYPE`; repeatable", r.addWatch)
	flags.Func("kernel", "the `NAME` of a kernel to launch", r.setKernel)
	flags.Func("groups", "the number of work-groups, as `X[,Y[,Z]]` (default 1)", setDim(&r.launch.Groups))
	flags.Func("group-size", "the work-items in a group, as `X[,Y[,Z]]` (default: what the kernel requires, else 1)", setDim(&r.launch.GroupSize))
	flags.Func("arg", "the kernel's next argument, as a `SPEC`; repeatable", r.addArg)
	flags.Func("save", "write a buffer or a watched global to a .npy, text or raw file, as `NAME=FILE`; repeatable", r.addSave)
	flags.StringArrayVar(&r.compileFlags, "compile-flag", nil, "a `FLAG` for clang, if IMAGE is a source file; repeatable")
	timeoutFlag(cmd, "fail once device code has run for this `DURATION`, such as 10s; builds don't count", &r.timeout)
	checkFlag(cmd, &r.job.Check)
	strictFlag(cmd, &r.job.Strict)
	subgroupSizeFlag(cmd, &r.job.SubgroupSize)
	traceFlag(cmd, &r.trace)
	return cmd
}

func (r *runRequest) setImage(text string) (err error) {
	r.image.Index, err = strconv.Atoi(text)
	if err != nil || r.image.Index < 0 {
		return errors.New("expected a number from 0")
	}
	return nil
}

func (r *runRequest) setKernel(name string) error {
	if r.launch.Kernel.Name != "" || name == "" {
		return errors.New("expected the name of one kernel")
	}
	r.launch.Kernel.Name = name
	return nil
}

func setDim(dim *[3]int) func(string) error {
	return func(text string) (err error) {
		*dim, err = values.ParseDim(strings.Split(text, ","))
		return err
	}
}

// watchForm splits NAME:TYPE. Both a C++ name and a structure may have colons of their own.
var watchForm = regexp.MustCompile(`(?s)^(.+?):(\s*(?:packed\s*)?\{.*|[^:]*)$`)

func (r *runRequest) addWatch(text string) error {
	parts := watchForm.FindStringSubmatch(text)
	if parts == nil {
		return errors.New("expected NAME:TYPE, such as trace:i32")
	}
	t, err := values.ParseType(parts[2], nil)
	r.job.Watches = append(r.job.Watches, job.Watch{Global: job.Symbol{Name: parts[1]}, Type: t})
	return err
}

func (r *runRequest) addArg(text string) error {
	name, rest, named := strings.Cut(text, ":")
	named = named && job.IsBufferName(name)
	if named {
		text = rest
	} else {
		name = fmt.Sprint("arg", len(r.launch.Args))
	}
	spec, err := values.ParseSpec(text, nil)
	switch {
	case err != nil:
		return err
	case named && spec.Kind != values.Buffer:
		return errors.New("only a buffer takes a name")
	case spec.Kind == values.Buffer && slices.ContainsFunc(r.job.Buffers, func(b job.Buffer) bool { return b.Name == name }):
		return fmt.Errorf("two buffers are named %s", name)
	}
	arg := r.job.Pass(job.Buffer{Name: name, Spec: spec, Read: true})
	r.launch.Args = append(r.launch.Args, arg)
	return nil
}
