// Package harness is the zeoffload command as a library.
package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/zeoffload/zeoffload/plugin"
)

// Main runs the command with the arguments after the program's name, and
// returns its exit code: 0, 1 on failure, or 2 on misuse. Results go to the
// process's standard output, as kernels' own output does, and notices to its
// standard error.
func Main(args []string) int {
	a := &app{}
	root := &cobra.Command{
		Use:           "zeoffload",
		Short:         "Inspect and run SPIR-V device images, through Level Zero or on the CPU",
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(*cobra.Command, []string) error { return errors.New("expected a command: devices, inspect or run") },
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as one JSON object")
	root.PersistentFlags().BoolVarP(&a.verbose, "verbose", "v", false, "log each step to standard error")
	root.AddCommand(a.devicesCommand(), a.inspectCommand(), a.runCommand())
	root.SetArgs(append([]string{}, args...)) // for nil, cobra would read os.Args

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	notice(err.Error())
	if errors.As(err, new(failure)) {
		return 1
	}
	fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	return 2
}

// failure marks an error in doing what was asked. Any other is in the asking.
type failure struct{ error }

// app holds the flags that every command takes.
type app struct{ json, verbose bool }

func (a *app) logger() *zap.Logger {
	if !a.verbose {
		return zap.NewNop()
	}
	config := zap.NewDevelopmentEncoderConfig()
	config.TimeKey, config.LevelKey = "", ""
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(config), zapcore.Lock(os.Stderr), zap.DebugLevel))
}

// withPlugin calls use with an open plugin.
func (a *app) withPlugin(use func(*plugin.Plugin) error) error {
	p, err := plugin.Open(plugin.WithLogger(a.logger()))
	if err != nil {
		return err
	}
	err = use(p)
	return errors.Join(err, p.Close())
}

// report is the result of a command.
type report interface {
	// text is what is left to print without --json.
	text() string
	setError(err error)
}

// outcome is the part that every report has.
type outcome struct {
	Error string `json:"error,omitempty"`
}

func (o *outcome) setError(err error) { o.Error = err.Error() }

// finish prints a report, as far as it got if err is set.
func (a *app) finish(r report, err error) error {
	if err != nil {
		r.setError(err)
	}
	var printErr error
	if a.json {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetEscapeHTML(false)
		printErr = encoder.Encode(r)
	} else if text := r.text(); text != "" {
		_, printErr = os.Stdout.WriteString(text)
	}
	if err = errors.Join(err, printErr); err != nil {
		return failure{err}
	}
	return nil
}

// notice prints a message, which may quote an image, without letting it drive the terminal.
func notice(message string) {
	lines := strings.Split(strings.ReplaceAll(message, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	fmt.Fprintln(os.Stderr, "zeoffload: "+strings.Join(lines, "\n"))
}

// printable returns text as it is, or quoted if it has control characters.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}

func oneImage(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("expected one IMAGE, but got %d arguments", len(args))
	}
	return nil
}
