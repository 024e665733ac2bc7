package device_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// The tests here show what waiting costs, and what a queue holds when nobody waits for it.

// awaitGoroutineIn returns once some goroutine is in the function.
func awaitGoroutineIn(function string) {
	stacks := make([]byte, 1<<20)
	for {
		size := runtime.Stack(stacks, true)
		if strings.Contains(string(stacks[:size]), function) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func countCalls(spy *zetest.Spy, name string) int {
	return len(slices.DeleteFunc(spy.Calls(), func(called string) bool { return called != name }))
}

// chain returns the last of several queues, each of which waits for the one before it and then launches k.
func (r runner) chain(length int, k *device.Kernel) *device.Queue {
	r.Helper()
	q := r.queue
	for range length {
		next, e := r.newQueue(), r.record(q)
		check(r, errors.Join(next.WaitFor(e), e.Close(), next.Launch(k, single)))
		q = next
	}
	return q
}

func TestQueuesBehindAHostFunctionDontAskTheDriver(t *testing.T) {
	r, spy := newSpyRunner(t)
	release := r.hold()
	awaitGoroutineIn("device.invoke")
	spy.Calls()
	last := r.chain(100, r.kernel("bump"))
	ctx, cancel := context.WithTimeout(forever, 30*time.Millisecond)
	defer cancel()
	wantError(t, last.Wait(ctx), context.DeadlineExceeded, "")
	same(t, "the number of waits in the driver", countCalls(spy, "zeEventHostSynchronize"), 0)
	release()
	check(t, last.Wait(forever))
	expect[int32](r, r.global("counter"), 140)
}

func TestCancellableWaitsShareOneWaitInTheDriver(t *testing.T) {
	r, spy := newSpyRunner(t)
	release := r.linger()
	spy.Calls()
	const waits = 3
	for range waits {
		ctx, cancel := context.WithTimeout(forever, 20*time.Millisecond)
		wantError(t, r.queue.Wait(ctx), context.DeadlineExceeded, "")
		cancel()
	}
	if n := countCalls(spy, "zeEventHostSynchronize"); n > 1+waits {
		t.Errorf("%d calls; want one that blocks, and a last look for each of %d waits", n, waits)
	}
	release()
	check(t, r.queue.Wait(t.Context()))
}

func TestAFaultThatEndsAfterItsWaitIsReportedOnce(t *testing.T) {
	r := newCPURunner(t)
	release := r.linger()
	check(t, r.queue.Launch(r.kernel("where"), single, device.Pointer(device.Memory{})))
	ctx, cancel := context.WithTimeout(forever, time.Millisecond)
	defer cancel()
	wantError(t, r.queue.Wait(ctx), context.DeadlineExceeded, "")
	release()
	if err := r.queue.Wait(forever); err == nil || strings.Count(err.Error(), "invalid memory access") != 1 {
		t.Errorf("got %v; want the fault, once", err)
	}
	check(t, r.queue.Wait(forever))
}

// uploadAndForget enqueues an upload. It returns a weak pointer to the source, which shows whether the queue still holds it.
func uploadAndForget(r runner, size int) weak.Pointer[byte] {
	r.Helper()
	source := make([]byte, size)
	check(r, r.queue.Write(r.alloc(device.DeviceMemory, size), source))
	return weak.Make(&source[0])
}

func isHeld(source weak.Pointer[byte]) bool {
	runtime.GC()
	return source.Value() != nil
}

func TestAnUploadIsReleasedByAWaitForAnyQueueDownstream(t *testing.T) {
	r := newRunner(t)
	source := uploadAndForget(r, 4096)
	same(t, "holding the source at first", isHeld(source), true)
	check(t, r.chain(3, r.kernel("empty")).Wait(forever))
	same(t, "holding it after the wait", isHeld(source), false)
}

func TestALargeUploadIsReleasedWithoutAnyWait(t *testing.T) {
	r := newCPURunner(t)
	source := uploadAndForget(r, 1<<20)
	for deadline := time.Now().Add(time.Minute); isHeld(source); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the queue still holds the source")
		}
	}
}

func TestClosedEventsAreReusedThoughTheirQueueIsNeverWaitedFor(t *testing.T) {
	r, spy := newSpyRunner(t)
	consumer := r.newQueue()
	for range 1000 {
		e := r.record(r.queue)
		check(t, errors.Join(consumer.WaitFor(e), e.Close(), consumer.Wait(forever)))
	}
	same(t, "the number of event pools", spy.Live()["zeEventPool"], 1)

	// An asynchronous device may fall behind and hold many events, so the lists are made synchronous first.
	spy.On("zeCommandListCreateImmediate", func(c zetest.Call) spec.Result {
		c.MakeSynchronous()
		return c.Forward()
	})
	producer, consumer := r.newQueue(), r.newQueue()
	for range 5000 {
		e := r.record(producer)
		check(t, errors.Join(consumer.WaitFor(e), e.Close()))
	}
	if n := spy.Live()["zeEvent"]; n > 1024 {
		t.Errorf("with no wait at all, 5,000 closed events have left %d of the driver's", n)
	}
}
