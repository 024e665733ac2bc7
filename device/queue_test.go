package device_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func (r runner) record(q *device.Queue) *device.Event {
	r.Helper()
	e, err := q.Record()
	check(r, err)
	return e
}

func TestAQueueWaitsForAnothersEvent(t *testing.T) { waitForAnotherQueue(newRunner(t)) }

func waitForAnotherQueue(r runner) {
	t := r.T
	from, to := upload[int32](r, device.DeviceMemory, 1), upload[int32](r, device.DeviceMemory, 0)
	check(t, r.queue.Wait(forever))
	release := r.hold()
	check(t, r.queue.Write(from, device.Bytes([]int32{7})))
	written := r.record(r.queue)
	second := r
	second.queue = r.newQueue()
	check(t, errors.Join(second.queue.WaitFor(written), written.Close(), second.queue.Copy(to, from)))

	done, err := r.record(second.queue).Done()
	check(t, err)
	computed(t, "being done before the release", done, false)
	release()
	expect[int32](second, to, 7)
	wantError(t, second.queue.WaitFor(written), device.ErrClosed, "the event was closed")

	// This time no host function is in the way, and the device does the waiting.
	check(t, r.queue.Fill(from, []byte{1}))
	check(t, errors.Join(second.queue.WaitFor(r.record(r.queue)), second.queue.Copy(to, from)))
	expect[int32](second, to, 0x01010101)
}

func TestEventsGiveTheTimeBetweenThem(t *testing.T) {
	r := newRunner(t)
	const pause = 20 * time.Millisecond
	began := time.Now()
	start := r.record(r.queue)
	check(t, r.queue.Call(func(error) { time.Sleep(pause) }))
	took, err := r.record(r.queue).Since(forever, start)
	check(t, err)
	if all := time.Since(began); !inert && (took < pause*9/10 || took > all*11/10) {
		t.Errorf("the device says %v; want from %v to %v", took, pause, all)
	}
}

func TestHostFunctionsRunInTheQueuesOrder(t *testing.T) {
	r := newRunner(t)
	m := r.alloc(device.HostMemory, 4)
	value, err := device.View[float32](m)
	check(t, err)
	value[0] = 1
	var seen []float32
	for range 3 { // the device doubles it, and the host adds one
		check(t, r.queue.Launch(r.kernel("axpy"), single, device.Pointer(m), device.Pointer(m), device.Value[float32](1)))
		check(t, r.queue.Call(func(failure error) {
			seen = append(seen, value[0])
			if failure == nil {
				value[0]++
			}
		}))
	}
	check(t, r.queue.Wait(forever))
	same(t, "the number of calls", len(seen), 3)
	computed(t, "what the host saw", seen, []float32{2, 6, 14})
}

func TestWorkBehindAHostFunctionIsAsItWasEnqueued(t *testing.T) {
	r := newRunner(t)
	out := r.alloc(device.DeviceMemory, 4*8)
	other := r
	other.queue = r.newQueue()
	release := r.hold()
	tagged, vector := device.Bytes([]int64{7, 8}), device.Bytes([]int32{1, 2, 3, 4})
	check(t, r.queue.Launch(r.kernel("composites"), single, device.Pointer(out), device.Raw(tagged), device.Raw(vector)))
	check(t, r.queue.Fill(out.Slice(24, 8), device.Bytes([]int64{5})))

	clear(tagged)
	scratch := r.alloc(device.DeviceMemory, 4*8)
	check(t, other.queue.Launch(r.kernel("composites"), single, device.Pointer(scratch), device.Raw(tagged), device.Raw(vector)))
	expect[int64](other, scratch, 0, 0, 1, 4)
	release()
	expect[int64](r, out, 7, 8, 1, 5)
}

func TestAnAbortReachesWorkBehindHostFunctions(t *testing.T) {
	r := newCPURunner(t)
	flags := upload[int32](r, device.SharedMemory, 0, 0)
	other := r.newQueue()
	check(t, r.queue.Wait(forever)) // or the abort may stop the upload first
	for range 2 {
		check(t, errors.Join(r.queue.Launch(r.kernel("linger"), single, device.Pointer(flags)), r.queue.Call(func(error) {})))
	}
	check(t, errors.Join(other.WaitFor(r.record(r.queue)), other.Launch(r.kernel("bump"), single)))
	wantError(t, other.WaitOrAbort(cancelled()), context.Canceled, "")
	wantError(t, r.queue.WaitOrAbort(cancelled()), context.Canceled, `kernel "linger"`)
	r.bumpAndExpect(41)
}

func TestAFaultReachesEventsHostFunctionsAndOneWait(t *testing.T) {
	r := newCPURunner(t)
	check(t, r.queue.Launch(r.kernel("where"), single, device.Pointer(device.Memory{})))
	var told error
	check(t, r.queue.Call(func(failure error) { told = failure }))
	after := r.record(r.queue)
	for _, err := range []error{after.Wait(forever), told, r.queue.Wait(forever)} {
		wantError(t, err, device.Result(0x7ffffffe), `kernel "where": invalid memory access`)
	}
	check(t, r.queue.Wait(forever))
}

func TestAnObserverSeesEachCommandWithItsTimes(t *testing.T) {
	var mu sync.Mutex
	var seen []device.Activity
	began := time.Now()
	r := newRunner(t, deviceAPI.WithObserver(func(a device.Activity) error {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, a)
		return nil
	}))
	code := testenv.Fixture(t, portable)
	r.module = r.load(code, device.WithName("mine"))
	m := upload[uint32](r, device.DeviceMemory, 1, 2)
	check(t, errors.Join(r.queue.Fill(m, []byte{9}), r.queue.Launch(r.kernel("where"), single, device.Pointer(m))))
	expect[uint32](r, m, 0)

	const slack = 5 * time.Millisecond // the error in converting the device's times to the host's
	previous := began
	for i := range seen {
		a := &seen[i]
		if !inert && (a.Start.Before(previous.Add(-slack)) || a.Start.Add(a.Duration).After(time.Now().Add(slack)) || a.Duration < 0) {
			t.Errorf("%s %s took %v from %v after the one before it", a.Kind, a.Name, a.Duration, a.Start.Sub(previous))
		}
		previous = a.Start
		a.Start, a.Duration = time.Time{}, 0
	}
	same(t, "the activity", seen, []device.Activity{
		{Kind: device.Building, Bytes: len(code)},
		{Kind: device.Building, Bytes: len(code), Module: "mine"},
		{Kind: device.Copying, Name: "write", Bytes: 8, Queue: 1},
		{Kind: device.Copying, Name: "fill", Bytes: 8, Queue: 1},
		{Kind: device.Launching, Module: "mine", Name: "where", Grid: single, Queue: 1},
		{Kind: device.Copying, Name: "read", Bytes: 4, Queue: 1},
	})
}
