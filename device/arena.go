package device

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/spirv/legalize"
	"github.com/zeoffload/zeoffload/internal/ze"
)

// arena is what a GPU's kernels use for malloc, and to report a failed assert, as its driver offers neither.
// legalize.SupplyArena adds the code. All of a device's modules share the buffers, which last until it is closed.
//
// Kernels stop early once the report has a failure, whichever queue they are on. So the failure
// stays, and fails every later launch that may look at it, until the modules of those are unloaded.
type arena struct {
	mu           sync.Mutex
	report, heap uint64 // addresses; zero until a module needs one
	users        int    // the loaded modules that use the report

	isReported atomic.Bool // a wait has returned the report's failure
}

// arenaVariables returns those of a module's variables that are for the arena.
func arenaVariables(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return name != legalize.ReportVariable && name != legalize.HeapVariable })
}

// bindArena stores the buffers' addresses in those of the module's variables that are for them.
func (m *Module) bindArena(variables []string) error {
	m.mayFail = slices.ContainsFunc(m.libraries, func(l *Module) bool { return l.mayFail })
	if len(variables) == 0 {
		return nil
	}
	d := m.device
	d.arena.mu.Lock()
	defer d.arena.mu.Unlock()
	for _, name := range variables {
		provide := d.provideReport
		if name == legalize.HeapVariable {
			provide = d.provideHeap
		}
		buffer, err := provide()
		if err != nil {
			return during("set up the memory for malloc and assert", err)
		}
		holder, _, err := m.handle.Global(name)
		if err == nil {
			err = d.writeAt(holder, binary.NativeEndian.AppendUint64(nil, buffer))
		}
		if err != nil {
			return during("set "+name, err)
		}
	}
	d.arena.users++
	m.usesArena = true
	m.mayFail = true
	return nil
}

func (m *Module) leaveArena() {
	a := &m.device.arena
	a.mu.Lock()
	defer a.mu.Unlock()
	if m.usesArena {
		a.users--
	}
}

func (d *Device) writeAt(address uint64, data []byte) error {
	memory := d.MemoryAt(address, len(data))
	return memory.runAndWait(func(q *Queue) error { return q.Write(memory, data) })
}

// The caller of the next two holds d.arena.mu.

func (d *Device) provideReport() (uint64, error) {
	a := &d.arena
	if a.users > 0 {
		return a.report, nil
	}
	if a.report == 0 {
		address, err := d.context.AllocDevice(legalize.ReportSize, alignment, false)
		if err != nil {
			return 0, err
		}
		a.report = address
	}
	a.isReported.Store(false)
	return a.report, d.writeAt(a.report, make([]byte, legalize.ReportSize))
}

func (d *Device) provideHeap() (uint64, error) {
	const preferredSize = 256 << 20
	if d.arena.heap != 0 {
		return d.arena.heap, nil
	}
	size := min(preferredSize, d.adapter.limits.MaxAlloc)
	address, err := d.context.AllocDevice(int(size), alignment, false)
	if err != nil {
		return 0, err
	}
	header := make([]byte, legalize.HeapHeaderSize)
	binary.NativeEndian.PutUint64(header, size)
	if err := d.writeAt(address, header); err != nil {
		return 0, errors.Join(err, d.context.Free(address))
	}
	d.arena.heap = address
	return address, nil
}

func (a *arena) free(c *ze.Context) (err error) {
	for _, address := range []uint64{a.report, a.heap} {
		if address != 0 {
			err = errors.Join(err, c.Free(address))
		}
	}
	return err
}

// reportCopy is a queue's copy of the arena's report.
type reportCopy struct {
	address uint64 // in host memory; zero until the queue needs it
	kernel  string // of the latest launch that may fail
	isSole  bool   // no other kernel that may fail was unfinished at that launch
	until   uint64 // the queue's position after the latest copy
}

// The caller of the next two holds q.mu.

// fetchReport enqueues a copy of the report to the host, to follow a launch that may fail.
func (q *Queue) fetchReport(k *Kernel) error {
	c := &q.reportCopy
	if c.address == 0 {
		address, err := q.device.context.AllocHost(legalize.ReportSize, alignment)
		if err != nil {
			return err
		}
		(*atomic.Uint32)(ze.Pointer(address)).Store(0)
		c.address = address
	}
	c.isSole = q.done.Load() >= c.until || c.isSole && c.kernel == k.name
	c.kernel = k.name
	err := q.appendCopy(c.address, q.device.arena.report, legalize.ReportSize, true)
	c.until = q.enqueued
	return err
}

// takeReported returns the failure that fetchReport has brought since the last call, or nil.
func (q *Queue) takeReported() error {
	c := &q.reportCopy
	if c.address == 0 {
		return nil
	}
	if failed := (*atomic.Uint32)(ze.Pointer(c.address)).Swap(0); failed == 0 {
		return nil
	}
	report := unsafe.Slice((*byte)(ze.Pointer(c.address)), legalize.ReportSize)
	message := unix.ByteSliceToString(report[legalize.MessageOffset:])
	switch isOld := q.device.arena.isReported.Swap(true); {
	case isOld:
		return fmt.Errorf("an earlier kernel has failed, so the modules that use malloc or assert must be loaded again: %s", message)
	case c.isSole:
		return fmt.Errorf("kernel %q: %s", c.kernel, message)
	}
	return fmt.Errorf("kernel %q, or one before it: %s", c.kernel, message)
}
