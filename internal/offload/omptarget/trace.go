package omptarget

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/device"
)

// The bits of LIBOMPTARGET_INFO. The trace uses the key words and field names of
// LLVM's, because those are what people search for.
const (
	infoClauses   = 0x01
	infoExists    = 0x02
	infoTable     = 0x04
	infoChanged   = 0x08
	infoLaunch    = 0x10
	infoCopy      = 0x20
	infoUnmatched = 0x40
)

// SetInfo replaces the value of LIBOMPTARGET_INFO.
func (r *Runtime) SetInfo(bits uint32) { r.info.Store(bits) }

func (t *target) tracing(bit uint32) bool { return t.runtime.info.Load()&bit != 0 }

func (t *target) printf(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(w, "omptarget device %d info: %s\n", t.number, fmt.Sprintf(format, args...)) // a failed trace must not fail the program
}

func (t *target) tracef(format string, args ...any) { t.printf(t.runtime.host.Stderr, format, args...) }

func (c *construct) traceClauses(what string, where *Location) {
	if !c.tracing(infoClauses) {
		return
	}
	c.tracef("%s at %v with %d arguments:", what, where, len(c.clauses))
	for i := range c.clauses {
		it := &c.clauses[i]
		implicit := ""
		if it.is(mapImplicit) {
			implicit = " (implicit)"
		}
		c.tracef("%s(%s)[%d]%s", it.clauseName(), variableName(it.name), it.size, implicit)
	}
}

func (it *Item) clauseName() string {
	switch {
	case it.is(mapAttach):
		return "attach"
	case it.is(mapLiteral) || it.is(mapPrivate) && it.is(mapTo):
		return "firstprivate"
	case it.is(mapPrivate):
		return "private"
	case it.is(mapDelete):
		return "delete"
	case it.is(mapTo) && it.is(mapFrom):
		return "tofrom"
	case it.is(mapTo):
		return "to"
	case it.is(mapFrom):
		return "from"
	case it.size == 0:
		return "use_address"
	}
	return "alloc"
}

func (m *mapping) countText() string {
	if m.origin != mapped {
		return "INF"
	}
	return strconv.Itoa(m.count)
}

func (t *target) traceCreated(m *mapping) {
	if t.tracing(infoChanged) {
		t.tracef("Creating new map entry with HstPtrBase=%#016x, HstPtrBegin=%#016x, TgtPtrBegin=%#016x, Size=%d, DynRefCount=%s, HoldRefCount=%d, Name=%s",
			m.base, m.begin, m.device, m.end-m.begin, m.countText(), m.holds, variableName(m.name))
	}
}

func (t *target) traceExists(it *Item, m *mapping, change string) {
	if t.tracing(infoExists) {
		t.tracef("Mapping exists with HstPtrBegin=%#016x, TgtPtrBegin=%#016x, Size=%d, DynRefCount=%s, HoldRefCount=%d (%s), Name=%s",
			it.begin, m.translate(it.begin), it.size, m.countText(), m.holds, change, variableName(it.name))
	}
}

func (t *target) traceRemoved(m *mapping) {
	if t.tracing(infoChanged) {
		t.tracef("Removing map entry with HstPtrBegin=%#016x, TgtPtrBegin=%#016x, Size=%d, Name=%s", m.begin, m.device, m.end-m.begin, variableName(m.name))
	}
}

func (t *target) traceCopy(c *transfer) {
	switch {
	case !t.tracing(infoCopy):
	case c.toDevice:
		t.tracef("Copying data from host to device, HstPtr=%#016x, TgtPtr=%#016x, Size=%d, Name=%s", c.host, c.device, c.size, variableName(c.name))
	default:
		t.tracef("Copying data from device to host, TgtPtr=%#016x, HstPtr=%#016x, Size=%d, Name=%s", c.device, c.host, c.size, variableName(c.name))
	}
}

func (t *target) traceUnmatched(it *Item) {
	if t.tracing(infoUnmatched) {
		t.tracef("%v has no counterpart on the device", it.String())
	}
}

func (t *target) traceLaunch(k *kernel, grid device.Grid) {
	if t.tracing(infoLaunch) {
		t.tracef("Launching kernel %s with [%v] blocks and [%v] threads", k.Name(), grid.Groups, grid.GroupSize)
	}
}

func (t *target) traceTable(where *Location) {
	if t.tracing(infoTable) {
		t.printTable(t.runtime.host.Stderr, fmt.Sprintf(" after block at %v", where))
	}
}

func (t *target) printTable(w io.Writer, when string) {
	var text strings.Builder
	t.printf(&text, "OpenMP Host-Device pointer mappings%s:", when)
	t.printf(&text, "%-18s %-18s %-8s %-11s %-12s %s", "Host Ptr", "Target Ptr", "Size (B)", "DynRefCount", "HoldRefCount", "Declaration")
	t.mu.Lock()
	for m := range t.table.ranges.Values() {
		name, file, position := splitSource(m.name)
		t.printf(&text, "%#016x %#016x %-8d %-11s %-12d %s at %s:%s", m.begin, m.device, m.end-m.begin, m.countText(), m.holds, name, file, position)
	}
	t.mu.Unlock()
	_, _ = io.WriteString(w, text.String())
}

// PrintTables is ompx_dump_mapping_tables.
func (r *Runtime) PrintTables(w io.Writer) {
	for _, t := range r.targets()[:r.NumDevices()] {
		t.printTable(w, "")
	}
}

// reportError adds the source location to a construct's error. On an error, it also traces the mapping table.
func (t *target) reportError(where *Location, err error) error {
	if err != nil && t.tracing(infoTable) {
		t.printTable(t.runtime.host.Stderr, " at the failure")
	}
	return where.wrapError(err)
}
