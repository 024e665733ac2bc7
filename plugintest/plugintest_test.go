package plugintest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
	"github.com/zeoffload/zeoffload/plugintest"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("ZEOFFLOAD_TEST_DEVICE", "cpu"); err != nil {
		log.Fatal(err)
	}
	os.Exit(testenv.Run(m))
}

var (
	single = device.Grid{Groups: device.Dim{X: 1}}
	traps  = testenv.Path("testdata", "programs", "traps.O2.spv")
)

// probe is a fake testing.TB that records failures, so that a real test can check them.
type probe struct {
	testing.TB
	deadline time.Time
	cleanups []func()
	failures string
}

func (p *probe) Deadline() (time.Time, bool) { return p.deadline, !p.deadline.IsZero() }
func (p *probe) Cleanup(f func())            { p.cleanups = append(p.cleanups, f) }
func (p *probe) Error(args ...any)           { p.failures += fmt.Sprintln(args...) }

func (p *probe) Fatal(args ...any) {
	p.Error(args...)
	runtime.Goexit()
}

func failuresOf(t *testing.T, test func(*probe)) string {
	p := &probe{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		test(p)
	}()
	<-done
	for _, cleanUp := range slices.Backward(p.cleanups) {
		cleanUp()
	}
	return p.failures
}

func TestTheEndOfATestDestructsAndLeaksNothing(t *testing.T) {
	var p *plugintest.Program
	output := testenv.Stdout(t, func() {
		t.Run("inner", func(t *testing.T) {
			p = plugintest.Load(t, testenv.Path("testdata", "images", "hello.spv"), plugin.WithCheck())
			plugintest.Upload(p, []float32{1})
			testenv.Check(t, p.Run("entry", single))
		})
	})
	if err := p.Run("entry", single); !strings.Contains(output, "1\n2\n3\n") || !errors.Is(err, plugin.ErrClosed) {
		t.Errorf("it printed %q; a later launch gives %v", output, err)
	}
}

func TestFailuresReachTheTest(t *testing.T) {
	for want, test := range map[string]func(*probe){
		"absent.spv: no such file": func(t *probe) { plugintest.Load(t, "absent.spv") },
		`global "absent"`:          func(t *probe) { plugintest.Global[int32](plugintest.Load(t, traps), "absent") },
		"global destructors":       func(t *probe) { testenv.Check(t, plugintest.Load(t, traps).Run("arm", single, device.Value(int32(1)))) },
	} {
		if got := failuresOf(t, test); !strings.Contains(got, want) {
			t.Errorf("the test failed with %q; want %q", got, want)
		}
	}
	t.Setenv("ZEOFFLOAD_TEST_DEVICE", "99")
	if got := failuresOf(t, func(t *probe) { plugintest.Device(t) }); !strings.Contains(got, "no device 99") {
		t.Errorf("the test failed with %q", got)
	}
}

func TestAKernelThatNeverEndsIsStoppedBeforeTheDeadline(t *testing.T) {
	var err error
	failures := failuresOf(t, func(t *probe) {
		p := plugintest.Load(t, traps)
		t.deadline = time.Now().Add(300 * time.Millisecond)
		testenv.Stdout(t, func() { err = p.Run("fail", single, device.Value(int32(6))) })
	})
	if failures != "" || !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), `"fail"`) {
		t.Errorf("got %v, and failures %q", err, failures)
	}
}
