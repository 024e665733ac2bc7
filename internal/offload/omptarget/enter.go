package omptarget

import (
	"fmt"
	"slices"

	"github.com/tidwall/btree"
)

// enter plans the entry to a construct, by the rules of the map clause in OpenMP 5.1.
// Those rules apply to the construct as a whole. So the order of its items doesn't matter,
// and a mapping's reference count rises by one however many of the items lie in it.
func (c *construct) enter() error {
	if err := c.makePresent(); err != nil {
		c.dead = append(c.dead, c.owned...) // undo the new mappings
		return err
	}
	for i := range c.parts {
		if p := &c.parts[i]; p.mapping != nil {
			c.count(p)
		}
	}
	for i := range c.parts {
		if p := &c.parts[i]; p.is(mapAttach | mapPointee) {
			c.attach(p)
		}
	}
	for i := range c.parts {
		p := &c.parts[i]
		if m := p.mapping; m != nil && p.is(mapTo) && (m.created == c.step || p.is(mapAlways)) {
			c.own(m)
			c.plan(true, m, p.begin, p.end(), p.name)
		}
	}
	for i := range c.clauses {
		if it := &c.clauses[i]; it.is(mapParameter | mapReturn) {
			c.translate(it)
		}
	}
	return nil
}

// maps reports whether the item has storage to map. The others only attach, pass or return a pointer.
func (it *Item) maps() bool {
	return !it.is(mapAttach|mapLiteral) && (it.size > 0 || it.kind&(mapReturn|mapTo|mapFrom) != mapReturn)
}

// origin returns the host address that the program indexes from: the base, or the pointer that is stored there.
func (it *Item) origin() uint64 {
	if it.is(mapPointee | mapAttach) {
		return *hostAt[uint64](it.base)
	}
	return it.base
}

// makePresent finds or creates the mapping of each part, and allocates device memory for
// the new ones, which it leaves in c.owned. It doesn't change reference counts.
func (c *construct) makePresent() error {
	again := false // some part's mapping may be out of date, and has to be looked up again
	for i := range c.parts {
		p := &c.parts[i]
		if !p.maps() {
			continue
		}
		m := c.table.find(&p.Item)
		isNew := m == nil || m.created == c.step
		p.mapping = m
		switch {
		case isNew && c.sharesMemory() && !p.is(mapClose): // the device uses the host's memory
		case isNew && p.is(mapPresent):
			return errAbsent(&p.Item)
		case p.size == 0:
			again = again || m == nil // a later item may create a mapping that holds it
		case m != nil && m.holdsAll(p.begin, p.end()):
		case isNew:
			p.mapping = c.create(&p.Item, m)
			again = again || m != nil // mappings may have been merged
			if p.mapping.created != c.step && !p.is(mapImplicit) {
				return errExtends(&p.Item, p.mapping)
			}
		case !p.is(mapImplicit): // an implicit map uses just the part that is present
			return errExtends(&p.Item, m)
		}
	}
	if again && len(c.owned) > 0 {
		for i := range c.parts {
			if p := &c.parts[i]; p.maps() && (p.mapping == nil && p.size == 0 || p.mapping != nil && p.mapping.owner == c) {
				p.mapping = c.table.find(&p.Item)
			}
		}
	}
	for _, m := range c.owned {
		if err := c.allocate(m); err != nil {
			return c.wrapError(fmt.Errorf("map %v: %w", m.item(), err))
		}
	}
	return nil
}

func errAbsent(it *Item) error {
	return fmt.Errorf("%v has the present modifier, but is not on the device", it)
}

func errExtends(it *Item, m *mapping) error {
	return fmt.Errorf("map %v: only part of it is on the device, as %v, and a mapping can't be extended", it, m.item())
}

// create makes a mapping for an item. first is the lowest mapping that overlaps the item, or nil.
// Overlapping mappings that this step has created are merged into one. If the item overlaps an
// older mapping, which can't be extended, create changes nothing and returns that mapping.
func (c *construct) create(it *Item, first *mapping) *mapping {
	if first == nil {
		m := c.newMapping()
		*m = mapping{begin: it.begin, end: it.end(), base: it.origin(), name: it.name, created: c.step}
		c.table.insert(m)
		c.own(m)
		return m
	}
	end := it.end()
	for m := first; m != nil; m = c.table.overlap(m.end, it.end()) {
		end = max(end, m.end)
		if m.created != c.step {
			return m
		}
	}
	c.table.remove(first)
	for m := c.table.overlap(it.begin, end); m != nil; m = c.table.overlap(it.begin, end) {
		c.table.remove(m)
		c.owned = slices.DeleteFunc(c.owned, func(other *mapping) bool { return other == m })
	}
	first.begin = min(first.begin, it.begin)
	first.end = end
	c.table.insert(first)
	return first
}

// allocate gives a mapping its device memory.
func (c *construct) allocate(m *mapping) error {
	if c.span != nil {
		return c.allocateObserved(m)
	}
	return c.allocateMemory(m)
}

// allocateMemory does the work of allocate. Code may rely on the alignment of the host's
// copy, so the device's copy gets the same, as far as a program could notice.
func (c *construct) allocateMemory(m *mapping) (err error) {
	const widestScalar, widestVector, page = 16, 128, 4096
	size := m.end - m.begin
	padding := m.begin % widestScalar
	if m.base != m.begin { // a part of a structure or array, whose later members may be more aligned than its start
		padding = m.begin % widestVector
	}
	// The alignment is the largest power of two, up to a page, that divides both the address and the size.
	bits := m.begin | size | page
	m.memory, err = c.newMemory(padding+size, bits&-bits)
	if err == nil {
		m.device = m.memory.Address() + padding
	}
	return err
}

// count adds a reference to a part's mapping, unless this step has already added one.
func (c *construct) count(p *part) {
	m := p.mapping
	first := m.counted != c.step && m.held != c.step
	counter, stamp := m.counter(p.is(mapHold))
	if *stamp == c.step {
		return
	}
	*stamp = c.step
	if m.origin == mapped {
		*counter++
	}
	if first && m.created == c.step {
		c.traceCreated(m)
	} else {
		c.traceExists(&p.Item, m, "incremented")
	}
}

// counter returns one of the mapping's two reference counts, and the number of the last step that changed it.
func (m *mapping) counter(hold bool) (count *int, stamp *uint64) {
	if hold {
		return &m.holds, &m.held
	}
	return &m.count, &m.counted
}

// attach makes the device's copy of a pointer refer to the device's copy of its target.
func (c *construct) attach(p *part) {
	slot := p.base // the host address of the pointer
	target := p.mapping
	holder := c.table.overlap(slot, slot+wordSize) // the mapping that the pointer itself is in
	if holder == nil || !holder.holdsAll(slot, slot+wordSize) {
		return
	}
	if target == nil {
		target = c.table.match(p.begin)
	}
	if target == nil {
		return
	}
	isNew := holder.created == c.step || target.created == c.step
	if !isNew && p.is(mapAttach) && !p.is(mapAlways) {
		return
	}
	if holder.attached == nil {
		holder.attached = new(btree.Map[uint64, uint64])
	}
	value := target.translate(p.origin())
	if old, was := holder.attached.Set(slot, value); was && old == value && !isNew {
		return
	}
	c.own(holder)
	c.plan(true, holder, slot, slot+wordSize, p.name)
}

// translate sets the device address of a clause that passes or returns one.
func (c *construct) translate(it *clause) {
	if it.is(mapLiteral) || it.is(mapPrivate) && !it.is(mapAttach) {
		return
	}
	wanted := it.Item
	if it.is(mapAttach) {
		wanted.size = 0
	}
	m := c.table.find(&wanted)
	it.pointer = it.origin()
	it.found = m != nil
	switch {
	case it.found:
		it.pointer = m.translate(it.pointer)
		it.memory = m.memory
	case it.is(mapNullify):
		it.pointer = 0
	case !c.sharesMemory():
		c.traceUnmatched(&it.Item)
	}
}
