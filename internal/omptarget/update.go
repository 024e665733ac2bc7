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

// dimension is one of a strided section's. The last stands for the element.
type dimension struct {
	_                     structs.HostLayout
	offset, count, stride uint64 // the stride is in bytes
}

// updateStrided takes an item whose begin and size are those of an array of dimensions.
func (c *construct) updateStrided(it *Item) error {
	const maxDimensions = 64
	if it.size < 2 || it.size > maxDimensions {
		return fmt.Errorf("update %s: the section has %d dimensions", variableName(it.name), int64(it.size-1))
	}
	all := slices.Clone(unsafe.Slice(hostAt[dimension](it.begin), it.size))
	dimensions, last := all[:len(all)-1], all[len(all)-1]
	run := *it
	run.begin, run.size = it.base, last.count*last.stride
	// clang 22 has one element of so many bytes, and clang 23 so many bytes.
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
	for n := len(dimensions); n > 0 && dimensions[n-1].stride == run.size; n-- {
		run.size, dimensions = run.size*dimensions[n-1].count, dimensions[:n-1]
	}
	return c.updateRuns(run, dimensions)
}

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
