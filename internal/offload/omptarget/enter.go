package omptarget

import (
	"fmt"
	"slices"

	"github.com/tidwall/btree"
)

// enter plans the entry to a construct, by the rules of the map clause in
// OpenMP 5.1. They speak of the construct as a whole, so the order of its items
// doesn't matter, and a mapping is counted once however many lie in it.
func (c *construct) enter() error {
	if err := c.makePresent(); err != nil {
		c.dead = append(c.dead, c.owned...) // the new ones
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

// maps tells the items that have storage from those that only set or return a pointer.
func (it *Item) maps() bool {
	return !it.is(mapAttach|mapLiteral) && (it.size > 0 || it.kind&(mapReturn|mapTo|mapFrom) != mapReturn)
}

// origin is the host address that the program indexes from.
func (it *Item) origin() uint64 {
	if it.is(mapPointee | mapAttach) {
		return *hostAt[uint64](it.base)
	}
	return it.base
}

// makePresent gives each part its mapping, but leaves the counts alone. The new
// mappings are in c.owned.
func (c *construct) makePresent() error {
	again := false
	for i := range c.parts {
		p := &c.parts[i]
		if !p.maps() {
			continue
		}
		m := c.table.find(&p.Item)
		isNew := m == nil || m.created == c.step
		switch p.mapping = m; {
		case isNew && c.sharesMemory() && !p.is(mapClose): // the device uses the host's memory
		case isNew && p.is(mapPresent):
			return errAbsent(&p.Item)
		case p.size == 0:
			again = again || m == nil
		case m != nil && m.holdsAll(p.begin, p.end()):
		case isNew:
			if p.mapping, again = c.create(&p.Item, m), again || m != nil; p.mapping.created != c.step {
				if !p.is(mapImplicit) {
					return errExtends(&p.Item, p.mapping)
				}
			}
		case !p.is(mapImplicit): // an implicit one takes the part that is there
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
			return c.blame(fmt.Errorf("map %v: %w", m.item(), err))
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

// create makes a mapping for an item. It takes in first and any others that
// this step has made within the item. If it meets an older one, it returns that.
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
		if end = max(end, m.end); m.created != c.step {
			return m
		}
	}
	c.table.remove(first)
	for m := c.table.overlap(it.begin, end); m != nil; m = c.table.overlap(it.begin, end) {
		c.table.remove(m)
		c.owned = slices.DeleteFunc(c.owned, func(other *mapping) bool { return other == m })
	}
	first.begin, first.end = min(first.begin, it.begin), end
	c.table.insert(first)
	return first
}

// allocate aligns the device's copy as the host's is, as far as that can matter.
func (c *construct) allocate(m *mapping) (err error) {
	const widestScalar, widestVector, page = 16, 128, 4096
	size, padding := m.end-m.begin, m.begin%widestScalar
	if m.base != m.begin { // the members before a section keep their places
		padding = m.begin % widestVector
	}
	bits := m.begin | size | page
	if m.memory, err = c.newMemory(padding+size, bits&-bits); err == nil {
		m.device = m.memory.Address() + padding
	}
	return err
}

func (c *construct) count(p *part) {
	m := p.mapping
	first := m.counted != c.step && m.held != c.step
	counter, stamp := m.counter(p.is(mapHold))
	if *stamp == c.step {
		return
	}
	if *stamp = c.step; m.origin == mapped {
		*counter++
	}
	if first && m.created == c.step {
		c.traceCreated(m)
	} else {
		c.traceExists(&p.Item, m, "incremented")
	}
}

func (m *mapping) counter(hold bool) (count *int, stamp *uint64) {
	if hold {
		return &m.holds, &m.held
	}
	return &m.count, &m.counted
}

// attach makes the device's copy of a pointer refer to the device's copy of its target.
func (c *construct) attach(p *part) {
	slot, target := p.base, p.mapping
	holder := c.table.overlap(slot, slot+wordSize)
	if holder == nil || !holder.holdsAll(slot, slot+wordSize) {
		return
	}
	if target == nil {
		if target = c.table.match(p.begin); target == nil {
			return
		}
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

// translate finds the device's address for a clause that passes or returns one.
func (c *construct) translate(it *clause) {
	if it.is(mapLiteral) || it.is(mapPrivate) && !it.is(mapAttach) {
		return
	}
	wanted := it.Item
	if it.is(mapAttach) {
		wanted.size = 0
	}
	m := c.table.find(&wanted)
	switch it.pointer, it.found = it.origin(), m != nil; {
	case it.found:
		it.pointer, it.memory = m.translate(it.pointer), m.memory
	case it.is(mapNullify):
		it.pointer = 0
	case !c.sharesMemory():
		c.traceUnmatched(&it.Item)
	}
}
