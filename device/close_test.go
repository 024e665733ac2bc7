package device_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// awaitClosing returns once a Close has begun. From then on, the queue refuses host functions from other goroutines.
func awaitClosing(t *testing.T, q *device.Queue) {
	t.Helper()
	for {
		if err := q.Call(func(error) {}); err != nil {
			wantError(t, err, device.ErrClosed, "")
			return
		}
		runtime.Gosched()
	}
}

// duringClose runs work in a host function of q, after closing has begun.
func duringClose(t *testing.T, q *device.Queue, closing func() error, work func() error) {
	t.Helper()
	begun, closed := make(chan struct{}), make(chan error)
	workErr := errors.New("the host function never ran")
	check(t, q.Call(func(error) {
		<-begun
		workErr = work()
	}))
	go func() { closed <- closing() }()
	awaitClosing(t, q)
	close(begun)
	check(t, <-closed)
	check(t, workErr)
}

func TestAHostFunctionCanUseItsQueueWhileThatCloses(t *testing.T) {
	r := newRunner(t)
	q, k := r.newQueue(), r.kernel("bump")
	depth := 0
	var again func(error)
	again = func(failure error) {
		depth++
		if depth < 5 {
			failure = errors.Join(failure, q.Launch(k, single), q.Call(again))
		}
		if failure != nil {
			t.Error(failure)
		}
	}
	duringClose(t, q, q.Close, func() error { return q.Call(again) })
	same(t, "the depth", depth, 5)
	expect[int32](r, r.global("counter"), 44)
	wantError(t, q.Launch(k, single), device.ErrClosed, "")
}

func TestAHostFunctionCanUseItsDeviceWhileThatCloses(t *testing.T) {
	r := newRunner(t)
	older, newer := r.queue, r.newQueue()
	counter := r.global("counter")
	got, ran := make([]int32, 1), false
	duringClose(t, newer, r.Close, func() error {
		m, err := device.Upload(r, device.DeviceMemory, []int32{7})
		if err != nil {
			return err
		}
		k, err := r.module.Kernel("bump")
		if err != nil {
			return err
		}
		return errors.Join(older.Copy(counter, m), m.Free(), older.Launch(k, single), older.Read(device.Bytes(got), counter),
			older.Call(func(error) { ran = true }))
	})
	same(t, "having run the function in an older queue", ran, true)
	computed(t, "the counter", got[0], 8)
}

func TestAHostFunctionCanUseItsProgramsWhileThePluginCloses(t *testing.T) {
	p, d := openPlugin(t)
	program := loadProgram(t, d, testenv.Fixture(t, portable))
	order := loadProgram(t, d, testenv.Fixture(t, "images/order.O2.spv"))
	q, err := d.NewQueue()
	check(t, err)
	counter, trace := make([]int32, 1), make([]int32, 8)
	duringClose(t, q, p.Close, func() error {
		k, err := program.Kernel("bump")
		counterMemory, counterErr := program.Global("counter")
		traceMemory, traceErr := order.Global("trace")
		_, loadErr := d.Load(parse(t, specialised))
		return errors.Join(err, counterErr, traceErr, loadErr,
			q.Launch(k, single), q.Read(device.Bytes(counter), counterMemory), traceMemory.Read(device.Bytes(trace)))
	})
	computed(t, "the counter", counter[0], 41)
	computed(t, "the trace, before any destructor", trace, []int32{7, 14, 21, 28, 0, 0, 0, 0})
}

func TestAHostFunctionCanLaunchFromAProgramThatWaitsForItToUnload(t *testing.T) {
	_, d := openPlugin(t)
	program := loadProgram(t, d, testenv.Fixture(t, portable))
	k, err := program.Kernel("bump")
	q, queueErr := d.NewQueue()
	check(t, errors.Join(err, queueErr))
	begun, launched := make(chan struct{}), make(chan error, 1)
	check(t, errors.Join(q.Launch(k, single), q.Call(func(error) {
		<-begun
		launched <- q.Launch(k, single)
	})))
	destructed := make(chan error)
	go func() { destructed <- program.Destruct() }()
	awaitGoroutineIn("(*Module).drain")
	close(begun)
	check(t, errors.Join(<-destructed, <-launched))
	expectGlobal(t, program, "counter", 42)
}
