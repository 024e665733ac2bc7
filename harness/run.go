package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/timeline"
	"github.com/zeoffload/zeoffload/internal/cli/values"
)

type runReport struct {
	File   string        `json:"file"`
	Device string        `json:"device,omitempty"`
	Stages []*stageEntry `json:"stages"`
	outcome
}

// text is empty, because each line was printed as it came, in order with the device's own output.
func (*runReport) text() string { return "" }

type stageEntry struct {
	Stage   job.Stage    `json:"stage"`
	Output  string       `json:"output"` // what the device printed
	Buffers []valueEntry `json:"buffers"`
	Globals []valueEntry `json:"globals"`
}

type valueEntry struct {
	Name   string       `json:"name"`
	Type   string       `json:"type"`
	Values values.Array `json:"values"`
}

// runPrinter turns a job's events into the output of `run`.
type runPrinter struct {
	job     *job.Job
	clock   *job.Clock
	track   timeline.Track
	capture *capture // with --json
	report  runReport
	saves   []*save

	mu      sync.Mutex
	stopped bool  // the job was stopped, so its later events are ignored
	err     error // from printing or capturing
}

// interruptible returns a context that Ctrl-C ends. A second one kills the process.
func interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// run is the body of the run command. The job runs on another goroutine, so that
// a timeout or Ctrl-C can end the command even if the device can't be stopped.
func (a *app) run(r *runRequest) (err error) {
	f := &runPrinter{
		job:    &r.job,
		saves:  r.saves,
		track:  timeline.Track{Name: r.image.Path},
		report: runReport{File: r.image.Path, Stages: []*stageEntry{}},
	}
	ctx, stop := interruptible()
	defer stop()
	warnings, err := new(sources).compile(ctx, &r.job, "", r.compileFlags)
	if err != nil {
		return a.finish(&f.report, err)
	}
	for _, text := range warnings {
		notice(text)
	}
	trace, err := createOutput(r.trace)
	if err == nil && a.json {
		f.capture, err = startCapture()
	}
	if err != nil {
		return a.finish(&f.report, err)
	}
	if a.json {
		a.out = f.capture.original
	}
	f.clock = job.NewClock(r.timeout)
	var result error // ignored if the job is stopped, as it would only repeat the reason
	done := make(chan struct{})
	go func() {
		result = r.job.Run(ctx, f.follow, a.options()...)
		close(done)
	}()
	ended := true
	select {
	case <-done:
		err = result
		if err != nil && ctx.Err() != nil {
			err = f.stop(f.interrupted)
		}
	case <-ctx.Done():
		err = f.stop(f.interrupted)
		ended = awaitBriefly(done)
	case <-f.clock.Expired():
		err = f.stop(f.clock.Timeout)
		stop()
		ended = awaitBriefly(done)
	}
	f.endStage()
	if err == nil { // a failed run leaves the files as they were
		for _, s := range r.saves {
			err = errors.Join(err, s.write())
		}
	}
	traceErr := trace.write(timeline.Encode(&f.track))
	err = a.finish(&f.report, errors.Join(err, f.err, traceErr))
	if a.json && ended { // a job that is still running could print after the result, so it stays captured
		if stopErr := f.capture.stop(); stopErr != nil {
			return failure{errors.Join(err, stopErr)}
		}
	}
	return err
}

// awaitBriefly gives a stopped job time to clean up, and reports whether it ended.
// It may not: a GPU's kernel can't be stopped, and ends only with the process.
func awaitBriefly(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(500 * time.Millisecond):
		return false
	}
}

func (f *runPrinter) interrupted() error { return f.clock.Stopped("interrupted") }

// stop makes the printer ignore later events, and returns the error that why gives.
func (f *runPrinter) stop(why func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopped = true
	f.track.Cut()
	return why()
}

func (f *runPrinter) follow(e job.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped {
		return
	}
	f.clock.Follow(e)
	f.track.Follow(e)
	switch {
	case e.Notice != "":
		notice(e.Notice)
	case e.Device != "":
		f.report.Device = e.Device
	case e.Stage != "":
		f.endStage()
		f.report.Stages = append(f.report.Stages, &stageEntry{Stage: e.Stage, Buffers: []valueEntry{}, Globals: []valueEntry{}})
	case e.Value != nil:
		f.show(e.Value)
	}
}

// endStage flushes the device's output. With --json, it stores that in the current stage's entry.
func (f *runPrinter) endStage() {
	flushC()
	if n := len(f.report.Stages); n > 0 && f.capture != nil {
		text, err := f.capture.take()
		f.report.Stages[n-1].Output = text
		f.err = errors.Join(f.err, err)
	}
}

// show prints a value, or with --json adds it to the report.
func (f *runPrinter) show(v *job.Value) {
	stage := f.report.Stages[len(f.report.Stages)-1]
	name := f.job.NameOf(v)
	for _, s := range f.saves {
		s.offer(name, v)
	}
	list := &stage.Globals
	if v.Buffer {
		list = &stage.Buffers
	}
	if f.capture != nil {
		*list = append(*list, valueEntry{name, v.Type.String(), v.Array})
		return
	}
	flushC()
	_, err := fmt.Printf("%s %s = %v\n", v.After, printable(name), v.Array)
	if f.err == nil {
		f.err = err
	}
}
