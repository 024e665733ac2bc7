package core

// Strict mode also copies those faults of Intel's driver that a program can work around.
// Where Intel's driver goes wrong in silence, this one fails and says why. docs/devices.md lists them.

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
)

const largeBuffersOption = "-ze-opt-greater-than-4GB-buffer-required"

// moduleQuirks is what strict mode keeps of a module.
type moduleQuirks struct {
	largeBuffers bool        // it was built with largeBuffersOption
	inLink       atomic.Bool // a zeModuleDynamicLink is using it
	// linkedWith is Intel's residency list: every module that it was ever linked with. The linking lock guards it.
	linkedWith []*Module

	findPrinters     sync.Once
	indirectPrinters []spirv.Symbol // the kernels that reach printf only through a pointer
}

// kernelQuirks is what strict mode keeps of a kernel.
type kernelQuirks struct {
	resident          []*Module // its module's linkedWith, when it was created
	lacksPrintfBuffer bool
}

func (m *Module) newKernelQuirks(name string) (q kernelQuirks) {
	if !m.context.strict {
		return q
	}
	m.quirks.findPrinters.Do(func() {
		// A client can't change a native binary, so those are exempt. The code parses, as it was built.
		if parsed, err := spirv.Parse(m.spirv); err == nil && !m.source.Native {
			m.quirks.indirectPrinters = repair.FindPrinting(parsed, false).Indirect
		}
	})
	q.lacksPrintfBuffer = slices.ContainsFunc(m.quirks.indirectPrinters, func(s spirv.Symbol) bool { return s.Name == name })
	m.context.linking.Lock()
	defer m.context.linking.Unlock()
	q.resident = slices.Clone(m.quirks.linkedWith)
	return q
}

// checkPointer takes the value of an argument that points to global memory.
func (k *Kernel) checkPointer(address uintptr) error {
	if address == 0 {
		return errors.New("a null pointer is given by a null pArgValue, not by eight zero bytes")
	}
	m := k.module
	if r := regionAt(address); r != nil && r.origin != reserved && r.size > 4<<30 && !m.quirks.largeBuffers && !m.source.Native {
		return errors.New("a buffer of over 4 GiB needs a module that was built with " + largeBuffersOption)
	}
	return nil
}

// checkResidency refuses a launch in which Intel's driver would follow a pointer to a destroyed module.
func (k *Kernel) checkResidency() error {
	k.module.context.linking.Lock()
	defer k.module.context.linking.Unlock()
	if slices.ContainsFunc(k.quirks.resident, k.module.hasOutlived) {
		return fmt.Errorf("kernel %q was created after its module was linked with another, which has been destroyed since", k.readableName())
	}
	return nil
}

// hasOutlived needs the linking lock. A dependency doesn't count, as its variables last as long as m does.
func (m *Module) hasOutlived(other *Module) bool {
	return other.destroyed && !slices.Contains(m.dependencies, other)
}

// linkStrictly is link in strict mode.
func linkStrictly(all []*Module) (log string, _ error) {
	for _, m := range all {
		claimed := m.quirks.inLink.CompareAndSwap(false, true)
		if !claimed {
			return "", errors.New("another thread is linking one of the modules")
		}
		defer m.quirks.inLink.Store(false)
	}
	c := all[0].context
	var unlinked []*Module
	c.linking.Lock()
	for _, m := range all {
		if !m.linked {
			unlinked = append(unlinked, m)
		}
		m.recordLink(all)
	}
	c.linking.Unlock()
	for _, m := range unlinked {
		if err := m.checkInitialValues(all); err != nil {
			return "", err
		}
	}
	return link(all)
}

// recordLink adds to linkedWith. One destroyed module there is as bad as many, so the list keeps only the first.
func (m *Module) recordLink(all []*Module) {
	list := m.quirks.linkedWith
	firstDestroyed := slices.IndexFunc(list, m.hasOutlived)
	kept := list[:firstDestroyed+1]
	for _, other := range slices.Concat(list[firstDestroyed+1:], all) {
		if other != m && !other.destroyed && !slices.Contains(kept, other) {
			kept = append(kept, other)
		}
	}
	m.quirks.linkedWith = kept
}

// checkInitialValues refuses a variable whose initial value points into another module, which Intel's driver leaves as garbage.
func (m *Module) checkInitialValues(all []*Module) (err error) {
	parsed, err := spirv.Parse(m.spirv)
	if err != nil {
		return err
	}
	defer spirv.Catch(&err)
	holders := repair.DetachInitialValues(parsed.Edit(), func(name string) bool {
		return slices.ContainsFunc(all, func(other *Module) bool { return other != m && other.exports(name) })
	})
	if len(holders) > 0 {
		return fmt.Errorf("the initial value of %q points into another module, and a link relocates only code", holders[0])
	}
	return nil
}

// blockForSmallCopy makes the append of a small copy between device memory and plain host memory wait for
// the list's earlier commands. It gives up in time, as those commands may rightly be waiting for the caller.
func (l *CommandList) blockForSmallCopy(dst, src, size uintptr) {
	const largestUpload, largestDownload, timeout = 4 << 20, 1 << 10, time.Second
	if l.engine == nil {
		return
	}
	onDevice := func(r *region) bool { return r != nil && r.kind == backend.DeviceMemory }
	to, from := regionAt(dst), regionAt(src)
	isSmallUpload := onDevice(to) && from == nil && size <= largestUpload
	isSmallDownload := onDevice(from) && to == nil && size <= largestDownload
	if isSmallUpload || isSmallDownload {
		l.engine.stream.Finish(timeout)
	}
}
