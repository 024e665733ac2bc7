package harness

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/internal/cli/timeline"
	"github.com/zeoffload/zeoffload/internal/support/journal"
)

// execution is one use of the exec command.
type execution struct {
	check, strict bool
	requireKernel bool
	subgroupSize  int
	trace         string
	log           *zap.Logger
}

func (a *app) execCommand() *cobra.Command {
	e := &execution{}
	cmd := &cobra.Command{
		Use:   "exec [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Run a SYCL, Level Zero, OpenMP or liboffload program on zeoffload",
		Long: "Run a program, and any that it starts, with zeoffload's driver and libraries in place of the system's.\n" +
			"The exit code is the program's. If that is 0 although a kernel faulted or a check fired, it is 1.",
		Example:               "  zeoffload exec --check -- ./my-sycl-program input.dat\n  zeoffload exec -- ctest",
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("expected a PROGRAM")
			case a.json:
				return errors.New("exec has no --json, as the standard output is the program's")
			}
			e.log = a.logger()
			return e.run(args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	checkFlag(cmd, &e.check)
	strictFlag(cmd, &e.strict)
	traceFlag(cmd, &e.trace)
	cmd.Flags().BoolVar(&e.requireKernel, "require-kernel", false, "fail if no kernel runs on zeoffload")
	subgroupSizeFlag(cmd, &e.subgroupSize)
	return cmd
}

// run returns an exitStatus if the program has run and failed, unless the program's signal ends this process too.
func (e *execution) run(args []string) error {
	program := exec.Command(args[0], args[1:]...)
	if errors.Is(program.Err, exec.ErrDot) { // the user's PATH has "." in it, and a shell would obey that
		program.Err = nil
	}
	status, err := e.runWithJournal(program)
	if start, ok := errors.AsType[startError](err); ok {
		notice(err.Error())
		return start.status()
	}
	if err != nil {
		notice(err.Error())
	}
	switch {
	case status.Signaled():
		dieBy(status.Signal())
		return exitStatus(128 + status.Signal())
	case status.ExitStatus() != 0:
		return exitStatus(status.ExitStatus())
	case err != nil:
		return exitStatus(1)
	}
	return nil
}

// runWithJournal returns how the program ended, and any other reason why the run has failed.
func (e *execution) runWithJournal(program *exec.Cmd) (status syscall.WaitStatus, err error) {
	if program.Err != nil {
		return 0, startError{program.Err}
	}
	variables, err := e.environment(program.Path)
	if err != nil {
		return 0, err
	}
	if isProgram(e.trace) { // as when the flag lacks its value
		return 0, fmt.Errorf("%s: a report is not to overwrite a program", e.trace)
	}
	trace, err := createOutput(e.trace)
	if err != nil {
		return 0, err
	}
	signals, err := catchSignals()
	if err != nil {
		return 0, err
	}
	defer signals.release()
	folder, err := journal.Create(e.trace != "")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, folder.Remove()) }()
	variables = append(variables, journal.Variable+"="+string(folder))
	e.log.Debug("starting", zap.Strings("program", program.Args), zap.Strings("environment", variables))
	program.Env = append(os.Environ(), variables...)

	start := time.Now()
	status, err = runToEnd(program, signals)
	if err == nil {
		err = e.judge(folder, status)
	}
	if trace.file != nil {
		err = errors.Join(err, timeline.WriteJournal(trace.file, folder, start), trace.file.Close())
	}
	return status, err
}

// isProgram reports whether a file is an ELF file or a script.
func isProgram(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(elf.ELFMAG))))
	return string(start) == elf.ELFMAG || strings.HasPrefix(string(start), "#!")
}

// runToEnd runs the program with this process's streams and signals.
func runToEnd(program *exec.Cmd, signals *signalRelay) (syscall.WaitStatus, error) {
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	// SIGKILL can't be passed on. Linux sends this one when the thread that started the program ends.
	program.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := program.Start(); err != nil {
		return 0, startError{err}
	}
	go signals.passTo(program.Process)
	if err := program.Wait(); program.ProcessState == nil {
		return 0, err
	}
	return program.ProcessState.Sys().(syscall.WaitStatus), nil
}

// startError says why the program could not be started.
type startError struct{ error }

// status is what a shell would give.
func (e startError) status() exitStatus {
	if errors.Is(e.error, exec.ErrNotFound) || errors.Is(e.error, fs.ErrNotExist) {
		return 127
	}
	return 126
}
