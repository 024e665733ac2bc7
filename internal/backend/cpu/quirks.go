package cpu

// In strict mode the driver also has those faults of Intel's driver that a
// program can work around. Where Intel's goes wrong in silence, this one says why.

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
)

const largeBuffersOption = "-ze-opt-greater-than-4GB-buffer-required"

// moduleQuirks is what strict mode keeps of a module.
type moduleQuirks struct {
	largeBuffers bool        // it was built with that option
	inLink       atomic.Bool // a zeModuleDynamicLink is using it
	linkedWith   []*module   // ever; the context's linking lock guards it

	analyse    sync.Once
	unbuffered []spirv.Symbol // the kernels that reach printf only through a pointer
}

// kernelQuirks is what strict mode keeps of a kernel.
type kernelQuirks struct {
	resident   []*module // its module's linkedWith, when it was created
	unbuffered bool
}

func (m *module) newKernelQuirks(name string) (q kernelQuirks) {
	if !m.context.strict {
		return q
	}
	m.quirks.analyse.Do(func() {
		// A binary is past mending, and the compiler has already read this code.
		if parsed, err := spirv.Parse(m.code); err == nil && !m.source.Native {
			m.quirks.unbuffered = repair.FindPrinting(parsed, false).Indirect
		}
	})
	q.unbuffered = slices.ContainsFunc(m.quirks.unbuffered, func(s spirv.Symbol) bool { return s.Name == name })
	m.context.linking.Lock()
	defer m.context.linking.Unlock()
	q.resident = slices.Clone(m.quirks.linkedWith)
	return q
}

// checkPointer takes the value of an argument that points to global memory.
func (k *kernel) checkPointer(address uintptr) error {
	if address == 0 {
		return errors.New("a null pointer is given by a null pArgValue, not by eight zero bytes")
	}
	m := k.module
	if r := regionAt(address); r != nil && len(r.bytes) > 4<<30 && !m.quirks.largeBuffers && !m.source.Native {
		return errors.New("a buffer of over 4 GiB needs a module that was built with " + largeBuffersOption)
	}
	return nil
}

// checkResidency is for each launch of a kernel that has any such modules.
func (k *kernel) checkResidency() error {
	k.module.context.linking.Lock()
	defer k.module.context.linking.Unlock()
	if slices.ContainsFunc(k.quirks.resident, k.module.hasOutlived) {
		return fmt.Errorf("kernel %q was created after its module was linked with another, which has been destroyed since", k.Name)
	}
	return nil
}

// hasOutlived needs the linking lock. The variables of a module that m imports from last as long as m does.
func (m *module) hasOutlived(other *module) bool {
	return other.destroyed && !slices.Contains(m.holds, other)
}

// linkStrictly is link in strict mode.
func linkStrictly(all []*module) (log string, err error) {
	for _, m := range all {
		if !m.quirks.inLink.CompareAndSwap(false, true) {
			return "", errors.New("another thread is linking one of the modules")
		}
		defer m.quirks.inLink.Store(false)
	}
	c := all[0].context
	c.linking.Lock()
	var unlinked []*module
	for _, m := range all {
		if !m.linked {
			unlinked = append(unlinked, m)
		}
		// Of those that are gone, one is as bad as many.
		gone := slices.IndexFunc(m.quirks.linkedWith, m.hasOutlived)
		kept := m.quirks.linkedWith[:gone+1]
		for _, other := range slices.Concat(m.quirks.linkedWith[gone+1:], all) {
			if other != m && !other.destroyed && !slices.Contains(kept, other) {
				kept = append(kept, other)
			}
		}
		m.quirks.linkedWith = kept
	}
	c.linking.Unlock()
	for _, m := range unlinked {
		if err := m.checkInitialValues(all); err != nil {
			return "", err
		}
	}
	return link(all)
}

func (m *module) checkInitialValues(all []*module) (err error) {
	parsed, err := spirv.Parse(m.code)
	if err != nil {
		return err
	}
	defer spirv.Catch(&err)
	holders := repair.DetachInitialValues(parsed.Edit(), func(name string) bool {
		return slices.ContainsFunc(all, func(other *module) bool { return other != m && other.exports(name) })
	})
	if len(holders) > 0 {
		return fmt.Errorf("the initial value of %q points into another module, and a link relocates only code", holders[0])
	}
	return nil
}

// blockForCopy has the append of a small copy between device memory and plain host memory wait for
// the list's earlier commands. It gives up in time, as those may rightly be waiting for the caller.
func (l *commandList) blockForCopy(dst, src unsafe.Pointer, size C.size_t) {
	const largestUpload, largestDownload, patience = 4 << 20, 1 << 10, time.Second
	if l == nil || l.engine == nil || !l.context.strict {
		return
	}
	onDevice := func(r *region) bool { return r != nil && r.kind == C.ZE_MEMORY_TYPE_DEVICE }
	to, from := regionAt(uintptr(dst)), regionAt(uintptr(src))
	if onDevice(to) && from == nil && size <= largestUpload || onDevice(from) && to == nil && size <= largestDownload {
		l.engine.stream.Finish(patience)
	}
}
