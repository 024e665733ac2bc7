package omptarget

import (
	"fmt"
	"slices"
	"structs"
	"unsafe"
)

// update plans a target update directive. It owns no mapping, so that threads
// can update different parts of one array at once.
func (c *construct) update() error {
	for i := range c.parts {
		p := &c.parts[i]
		var err error
		switch {
		case p.is(mapAttach | mapLiteral):
		case p.is(mapStrided):
			err = c.updateStrided(&p.Item)
		default:
			err = c.updateRange(&p.Item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// updateRange plans the copy of a contiguous item. One that is not present is ignored, unless it has the present modifier.
func (c *construct) updateRange(it *Item) error {
	m := c.table.find(it)
	switch {
	case m != nil && (it.size == 0 || m.holdsAll(it.begin, it.end())):
		if it.is(mapTo) {
			c.plan(true, m, it.begin, it.end(), it.name)
		}
		if it.is(mapFrom) {
			c.plan(false, m, it.begin, it.end(), it.name)
		}
	case c.sharesMemory():
	case it.is(mapPresent):
		return errAbsent(it)
	case it.is(mapTo | mapFrom):
		c.traceUnmatched(it)
	}
	return nil
}

// dimension describes one dimension of a strided array section. A section's last one describes its element.
type dimension struct {
	_                     structs.HostLayout
	offset, count, stride uint64 // the stride is in bytes
}

// dimensionsOf returns the array of dimensions that a strided item's begin points to, or nil.
//
// The item's size is normally the number of dimensions. But if one of the section's lengths is
// computed at run time, clang 22 puts that length there instead, in bytes. So the array's
// end is found by looking for an entry that describes an element and agrees with the size.
func dimensionsOf(it *Item) []dimension {
	const maxDimensions = 32
	for n := uint64(2); n <= maxDimensions; n++ {
		all := unsafe.Slice(hostAt[dimension](it.begin), n)
		last := all[n-1]
		if last.offset != 0 || last.count != 1 && last.stride != 1 {
			continue
		}
		if it.size == n || last.count == 1 && slices.ContainsFunc(all[:n-1], func(d dimension) bool { return d.count*last.stride == it.size }) {
			return all
		}
	}
	return nil
}

// updateStrided plans an update of a section such as a[0:4:2], as one copy for each contiguous run.
func (c *construct) updateStrided(it *Item) error {
	all := dimensionsOf(it)
	if all == nil {
		return fmt.Errorf("update %s: the compiler's description of the strided section can't be read", variableName(it.name))
	}
	dimensions, last := all[:len(all)-1], all[len(all)-1]
	run := *it
	run.begin = it.base
	run.size = last.count * last.stride
	// clang 22 describes the element as one of n bytes, and counts offsets in elements.
	// clang 23 describes it as n of one byte, and counts offsets in bytes.
	inElements := last.stride > 1 || last.count == 1 && c.runtime.fromClang22.Load()
	for i, d := range dimensions {
		switch {
		case int64(d.count) < 0:
			return fmt.Errorf("update %s: a length is %d", variableName(it.name), int64(d.count))
		case !inElements:
			run.begin += d.offset
		case i == len(dimensions)-1:
			run.begin += d.offset * run.size
		default: // clang 22 doesn't give the size of a row; it is the stride if no row is skipped
			run.begin += d.offset * d.stride
		}
	}
	// Merge the innermost dimensions that are contiguous into the run.
	for n := len(dimensions); n > 0 && dimensions[n-1].stride == run.size; n-- {
		run.size *= dimensions[n-1].count
		dimensions = dimensions[:n-1]
	}
	return c.updateRuns(run, dimensions)
}

// updateRuns repeats a run over the remaining dimensions.
func (c *construct) updateRuns(run Item, dimensions []dimension) error {
	if len(dimensions) == 0 {
		return c.updateRange(&run)
	}
	for range dimensions[0].count {
		if err := c.updateRuns(run, dimensions[1:]); err != nil {
			return err
		}
		run.begin += dimensions[0].stride
	}
	return nil
}
