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

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/testcase"
	"github.com/zeoffload/zeoffload/internal/cli/timeline"
)

// Each run of a test case is a process of its own, so that neither a kernel that
// never ends nor a driver that crashes can touch the others. It gets a job on
// its standard input, and sends messages to a descriptor of their own.
const (
	childCommand  = "test-child"
	childVariable = "ZEOFFLOAD_TEST_CHILD"
	messagesFD    = 3
	maxOutput     = 16 << 20
)

type message struct {
	job.Event
	Done  bool
	Error string
}

func (a *app) childCommand() *cobra.Command {
	return &cobra.Command{Use: childCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		if os.Getenv(childVariable) == "" {
			return errors.New("this command is for 'test' alone to start")
		}
		var j job.Job
		if err := gob.NewDecoder(os.Stdin).Decode(&j); err != nil {
			return failure{err}
		}
		syscall.CloseOnExec(messagesFD) // or the C compiler would hold it open
		out := gob.NewEncoder(os.NewFile(messagesFD, "messages"))
		last := message{Done: true}
		// The encoder keeps no error, but the last message meets the same one.
		if err := j.Run(context.Background(), func(e job.Event) { _ = out.Encode(message{Event: e}) }, a.options()...); err != nil {
			last.Error = err.Error()
		}
		flushC()
		if err := out.Encode(last); err != nil {
			return failure{err}
		}
		return nil
	}}
}

// child is the parent's side of one run.
type child struct {
	testcase.Result
	device string
	log    string // notices, and its standard error
	track  timeline.Track
}

// cappedBuffer ends the child that writes too much.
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

// childArgs keeps whatever a vendor's program takes before it calls Main.
func (a *app) childArgs() []string {
	args := os.Args[:1]
	if n := len(os.Args) - len(a.args); n > 0 && slices.Equal(os.Args[n:], a.args) {
		args = os.Args[:n]
	}
	return append(slices.Clip(args), childCommand, fmt.Sprint("--verbose=", a.verbose))
}

// run returns an error only if the job's own ending is unknown. That, or a
// timeout, is in the result.
func (c *child) run(ctx context.Context, args []string, j job.Job, limit time.Duration) (err error) {
	var input bytes.Buffer
	self, err := os.Executable()
	if err = errors.Join(err, gob.NewEncoder(&input).Encode(j)); err != nil {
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
	cmd.Args, cmd.Env = args, append(os.Environ(), childVariable+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &input, stdout, stderr, []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return err
	}
	clock := job.NewClock(limit)
	done := c.follow(messages, clock, stop)
	exit := cmd.Wait()
	c.Output, c.log = stdout.data.String(), c.log+stderr.data.String()
	cause := context.Cause(ctx)
	if done && exit == nil && !errors.Is(cause, errTooMuchOutput) {
		return nil
	}
	switch c.track.Cut(); {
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

// follow reads until the child has gone, and reports whether it finished its job.
func (c *child) follow(from io.Reader, clock *job.Clock, stop context.CancelCauseFunc) (done bool) {
	messages := make(chan message)
	go func() {
		defer close(messages)
		for in := gob.NewDecoder(from); ; {
			var m message
			if in.Decode(&m) != nil {
				return
			}
			messages <- m
		}
	}()
	for {
		select {
		case <-clock.Expired():
			stop(context.DeadlineExceeded)
			for more := true; more; { // what it did after that is of no interest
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
				done, c.Error = true, m.Error
			case m.Value != nil:
				c.Values = append(c.Values, m.Value)
			case m.Device != "":
				c.device = m.Device
			case m.Notice != "":
				c.log += m.Notice + "\n"
			}
		}
	}
}
