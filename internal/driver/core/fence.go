package core

import (
	"cmp"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Fence is a ze_fence_handle_t: a signal that only its queue sets.
type Fence struct {
	handle spec.FenceHandle
	engine *engine
	signal signal
}

// FenceCreate is zeFenceCreate.
func (q *CommandQueue) FenceCreate(desc *spec.FenceDesc, out *spec.FenceHandle) error {
	if desc.Flags > spec.FenceFlagSignaled {
		return errEnumeration
	}
	f := &Fence{engine: q.engine}
	f.signal.init(false)
	f.signal.isSet.Store(desc.Flags == spec.FenceFlagSignaled)
	f.handle = fences.add(f)
	*out = f.handle
	return nil
}

// Destroy is zeFenceDestroy.
func (f *Fence) Destroy() error { return fences.remove(f.handle) }

// HostSynchronize is zeFenceHostSynchronize.
func (f *Fence) HostSynchronize(nanoseconds uint64) error {
	if !f.signal.wait(timeoutOf(nanoseconds)) {
		return spec.ResultNotReady
	}
	tooEarly := f.engine.context.hostHasSeen(&f.signal.clock)
	f.engine.printOutput()
	return cmp.Or(f.signal.carried().report(), tooEarly)
}

// QueryStatus is zeFenceQueryStatus.
func (f *Fence) QueryStatus() error { return f.HostSynchronize(0) }

// Reset is zeFenceReset.
func (f *Fence) Reset() error {
	f.signal.clear()
	return nil
}
