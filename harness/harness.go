// Package harness is the zeoffload command as a library, so that a vendor can
// build the command with its own extensions linked in:
//
//	func main() { os.Exit(harness.Main(os.Args[1:], myExtension)) }
package harness

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/zeoffload/zeoffload/internal/toolchain/driver"
	"github.com/zeoffload/zeoffload/plugin"
)

// Main runs the command with the arguments after the program's name, and
// returns its exit code: 0, 1 on failure, or 2 on misuse. Results go to the
// process's standard output, as kernels' own output does, and notices to its
// standard error. The exec command returns its program's exit code instead, and
// ends this process by the signal that ended the program, if one did.
//
// Exit when Main returns: after a timeout, a kernel may still be running. For each
// case, the test command starts this program again with other arguments in place of
// args. The program must then call Main with those, and with the same extensions.
func Main(args []string, extensions ...plugin.Extension) int {
	a := &app{args: args, extensions: extensions, out: os.Stdout}
	root := &cobra.Command{
		Use:           "zeoffload",
		Short:         "Compile, inspect, run and test SPIR-V device images, through Level Zero or on the CPU",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(*cobra.Command, []string) error { return errors.New("expected a command") },
	}
	root.SetVersionTemplate("zeoffload {{.Version}}\n")
	hideSwitchValues(root)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as one JSON object")
	root.PersistentFlags().BoolVarP(&a.verbose, "verbose", "v", false, "log each step to standard error")
	root.AddCommand(a.devicesCommand(), a.inspectCommand(), a.runCommand(), a.buildCommand(), a.testCommand(), a.childCommand(), a.execCommand())
	root.AddCommand(a.linkCommand(), a.genCommand(), compileCommand("cc", "C or OpenCL", driver.C), compileCommand("c++", "C++ or OpenCL", driver.CXX))
	root.SetArgs(append([]string{}, args...)) // never nil, which would make cobra read os.Args

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	notice(err.Error())
	if errors.As(err, new(failure)) {
		return 1
	}
	fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	return 2
}

// hideSwitchValues removes the "[=true|false]" that pflag puts after each switch in the help, and keeps the columns aligned.
func hideSwitchValues(root *cobra.Command) {
	const suffix = "[=true|false]"
	cobra.AddTemplateFunc("plainSwitches", func(usages string) string {
		return strings.ReplaceAll(usages, suffix, strings.Repeat(" ", len(suffix)))
	})
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages |", ".FlagUsages | plainSwitches |"))
}

// release is set by the Makefile.
var release string

// version returns the version that the Makefile set, or else the one that the go command recorded for this module.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == "github.com/zeoffload/zeoffload" && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}

// failure marks an error in carrying out a valid command, which is exit code 1.
// Any other error is a misuse of the command line, which is exit code 2.
type failure struct{ error }

// exitStatus is a failure that has been reported already, so that Main only returns it as the exit code.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// app holds the state that all commands share.
type app struct {
	args          []string
	extensions    []plugin.Extension
	json, verbose bool
	out           *os.File // for results, even while the device's output is captured
}

func (a *app) logger() *zap.Logger {
	if !a.verbose {
		return zap.NewNop()
	}
	config := zap.NewDevelopmentEncoderConfig()
	config.TimeKey, config.LevelKey = "", "" // leave out the time and the level
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(config), zapcore.Lock(os.Stderr), zap.DebugLevel))
}

func (a *app) options() []plugin.Option {
	return []plugin.Option{plugin.WithLogger(a.logger()), plugin.WithExtensions(a.extensions...)}
}

// withPlugin opens a plugin, calls use with it, and closes it.
func (a *app) withPlugin(use func(*plugin.Plugin) error) error {
	p, err := plugin.Open(a.options()...)
	if err != nil {
		return err
	}
	err = use(p)
	return errors.Join(err, p.Close())
}

func oneImage(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("expected one IMAGE, but got %d arguments", len(args))
	}
	return nil
}
