package harness

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// The flags that run and test share.

func deviceFlag(cmd *cobra.Command, more string, set func(string)) {
	const usage = "the `DEVICE`: cpu, gpu, opencl, or a number from 'zeoffload devices' (default: $ZEOFFLOAD_DEVICE, else the first GPU, else cpu)"
	cmd.Flags().Func("device", usage+more, func(text string) error {
		if !settings.IsSelector(text) {
			return errors.New("expected cpu, gpu, opencl or a number")
		}
		set(text)
		return nil
	})
	// This fails only for a flag that is unknown or has a function already.
	_ = cmd.RegisterFlagCompletionFunc("device", cobra.FixedCompletions([]string{"cpu", "gpu", "opencl"}, cobra.ShellCompDirectiveNoFileComp))
}

func timeoutFlag(cmd *cobra.Command, usage string, limit *time.Duration) {
	cmd.Flags().Func("timeout", usage, func(text string) (err error) {
		*limit, err = time.ParseDuration(text)
		if err != nil || *limit < 0 {
			return errors.New("expected a duration such as 500ms, 10s or 2m, or 0 for no limit")
		}
		return nil
	})
}

func checkFlag(cmd *cobra.Command, on *bool) {
	cmd.Flags().BoolVar(on, "check", false, "build kernels with checks for bad accesses, races and leaks; needs the CPU device")
}

func strictFlag(cmd *cobra.Command, on *bool) {
	cmd.Flags().BoolVar(on, "strict", false, "make the CPU device take a GPU's liberties, such as poisoning fresh memory")
}

func subgroupSizeFlag(cmd *cobra.Command, size *int) {
	const usage = "give kernels that require no size sub-groups of `N` work-items: 8, 16 or 32; needs the CPU device (default 16)"
	cmd.Flags().Func("subgroup-size", usage, func(text string) (err error) {
		*size, err = settings.ParseSubgroupSize(text)
		return err
	})
}

func traceFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "trace", "", "write a timeline for Perfetto to `FILE`")
}
