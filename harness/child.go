package harness

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/internal/cli/coverage"
	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/testcase"
	"github.com/zeoffload/zeoffload/internal/cli/timeline"
)

// Each run of a test case is a child process, so that a kernel that never ends, or a
// driver that crashes, can't affect the other runs. The child reads a job from its standard
// input, and sends messages back on messagesFD. Its standard output is the device's.
const (
	childCommand  = "test-child"
	childVariable = "ZEOFFLOAD_TEST_CHILD"
	messagesFD    = 3
	maxOutput     = 16 << 20
)

// message is one event of the child's job. The last has Done set, and the job's error if there is one.
type message struct {
	job.Event
	Done  bool
	Error string
}

// childCommand is the hidden command that the test command starts for each run.
func (a *app) childCommand() *cobra.Command {
	return &cobra.Command{
		Use:    childCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return a.runAsChild() },
	}
}

func (a *app) runAsChild() error {
	if os.Getenv(childVariable) == "" {
		return errors.New("this command is for 'test' alone to start")
	}
	var j job.Job
	if err := gob.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return failure{err}
	}
	syscall.CloseOnExec(messagesFD) // or the C compiler would inherit it and hold it open
	out := gob.NewEncoder(os.NewFile(messagesFD, "messages"))
	send := func(e job.Event) {
		_ = out.Encode(message{Event: e}) // if the pipe is broken, the last message fails too, and that is checked
	}
	last := message{Done: true}
	if err := j.Run(context.Background(), send, a.options()...); err != nil {
		last.Error = err.Error()
	}
	flushC()
	if err := out.Encode(last); err != nil {
		return failure{err}
	}
	return nil
}

// child is the parent's side of one run.
type child struct {
	testcase.Result
	device  string
	log     string // the job's notices, and then the child's standard error
	track   timeline.Track
	profile *coverage.Profile // nil unless the job measures coverage
}

// cappedBuffer collects a child's output, and stops the child if it writes too much.
type cappedBuffer struct {
	data bytes.Buffer
	stop context.CancelCauseFunc
}

var errTooMuchOutput = fmt.Errorf("printed over the limit of %d bytes", maxOutput)

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxOutput {
		b.stop(errTooMuchOutput)
		return len(p), nil
	}
	return b.data.Write(p)
}

// childArgs returns a child's command line. It keeps any leading arguments that a vendor's
// program consumed before it called Main, such as the name of a subcommand.
func (a *app) childArgs() []string {
	args := os.Args[:1]
	if n := len(os.Args) - len(a.args); n > 0 && slices.Equal(os.Args[n:], a.args) {
		args = os.Args[:n]
	}
	return append(slices.Clip(args), childCommand, fmt.Sprint("--verbose=", a.verbose))
}

// run runs a job in a child process. The job's own error, or a timeout, goes in c.Result.
// run returns an error only if it can't tell how the job ended, as when the child dies.
func (c *child) run(ctx context.Context, args []string, j job.Job, limit time.Duration) (err error) {
	if j.Cover {
		c.profile = coverage.NewProfile()
	}
	var input bytes.Buffer
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := gob.NewEncoder(&input).Encode(j); err != nil {
		return err
	}
	messages, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer messages.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout, stderr := &cappedBuffer{stop: stop}, &cappedBuffer{stop: stop}
	cmd := exec.CommandContext(ctx, self)
	cmd.Args = args
	cmd.Env = append(os.Environ(), childVariable+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &input, stdout, stderr
	cmd.ExtraFiles = []*os.File{theirs}
	// The child leads a process group, so that killing it also kills its C compiler.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	startErr := cmd.Start()
	if err := errors.Join(startErr, theirs.Close()); err != nil {
		return err
	}
	clock := job.NewClock(limit)
	done := c.follow(messages, clock, stop)
	exit := cmd.Wait()
	c.Output = stdout.data.String()
	c.log += stderr.data.String()
	cause := context.Cause(ctx)
	if done && exit == nil && !errors.Is(cause, errTooMuchOutput) {
		return nil
	}
	c.track.Cut()
	switch {
	case errors.Is(cause, context.DeadlineExceeded):
		c.Error = clock.Timeout().Error()
		return nil
	case errors.Is(cause, errTooMuchOutput):
		return clock.Stopped(cause.Error())
	case cause != nil:
		return clock.Stopped("interrupted")
	}
	return clock.Stopped(fmt.Sprintf("the process died (%v)", cmd.ProcessState))
}

// follow handles the child's messages until it exits or its time is up. It reports whether the child finished its job.
func (c *child) follow(from io.Reader, clock *job.Clock, stop context.CancelCauseFunc) (done bool) {
	messages := make(chan message)
	go func() {
		defer close(messages)
		in := gob.NewDecoder(from)
		for {
			var m message
			if err := in.Decode(&m); err != nil {
				return
			}
			messages <- m
		}
	}()
	for {
		select {
		case <-clock.Expired():
			stop(context.DeadlineExceeded)
			for more := true; more; { // discard what it sends after the deadline
				_, more = <-messages
			}
			return false
		case m, more := <-messages:
			if !more {
				return done
			}
			clock.Follow(m.Event)
			c.track.Follow(m.Event)
			switch {
			case m.Done:
				done = true
				c.Error = m.Error
			case m.Value != nil:
				c.Values = append(c.Values, m.Value)
			case m.Coverage != nil:
				c.profile.Merge(m.Coverage)
			case m.Device != "":
				c.device = m.Device
			case m.Notice != "":
				c.log += m.Notice + "\n"
			}
		}
	}
}
