package harness

import (
	"errors"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/internal/toolchain/driver"
)

// compileCommand returns the cc or the c++ command.
func compileCommand(name, sources string, language driver.Language) *cobra.Command {
	return &cobra.Command{
		Use:   name + " ARGUMENT...",
		Short: "Compile and link " + sources + " with clang, for zeoffload",
		Long: "Run clang with these arguments, and with what it needs to build for zeoffload; -### shows that.\n" +
			"C and C++ become an OpenMP program, or with --offload-device-only an image. OpenCL's .cl and .clcpp become an image.\n" +
			"The clang is the one in " + driver.ClangVariable + ", or else the newest suitable one on the PATH.",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("expected clang's arguments, such as -O2 main.c -o main")
			}
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				return cmd.Help()
			}
			err := driver.Run(language, args)
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
				return exitStatus(1)
			}
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
}
