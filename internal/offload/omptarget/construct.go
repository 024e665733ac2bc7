package omptarget

import (
	"context"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
)

// construct is one thread's work on one directive. They are reused, so that a
// region allocates next to nothing.
//
// Entry and exit are each a step: under the target's lock it changes the table
// and plans its copies, and then it makes them without the lock. Meanwhile it
// owns the mappings that it copies, and other steps that need those wait. A
// step waits before it changes anything, so no two can wait for each other.
type construct struct {
	*target
	queue *device.Queue
	step  uint64

	clauses []clause // as the compiler lists them
	parts   []part
	given   []Item // by a mapper

	transfers []transfer
	owned     []*mapping
	dead      []*mapping
	temporary []device.Memory
	args      []device.Arg
	shelf     []device.Memory // see brief.go
	blanks    []*mapping
	last      *region // that it ran, which saves a look-up
}

type clause struct {
	Item
	pointer uint64        // on the device, for the item's base
	memory  device.Memory // that it points into, if that is known
	found   bool          // in a mapping
	nulled  bool          // as it strays
}

// part is an item that may be mapped: a clause, or what its mapper gives.
type part struct {
	Item
	mapping *mapping // or nil
}

// newConstruct returns a construct even with an error, as begin does.
func (t *target) newConstruct() (*construct, error) {
	queue, err := t.device.NewQueue()
	return &construct{target: t, queue: queue}, err
}

// begin takes an idle construct and reads a directive's clauses into it.
// The caller must call end, even after an error.
func (t *target) begin(count int, list *Clauses) (*construct, error) {
	c, err := t.idle.Get(t.newConstruct)
	if err != nil {
		return c, t.blame(err)
	}
	for i := range count {
		it := Item{base: nth(list.Bases, i), begin: nth(list.Begins, i), size: nth(list.Sizes, i), kind: mapType(nth(list.Types, i)), name: nth(list.Names, i)}
		c.clauses = append(c.clauses, clause{Item: it})
		if it.is(mapLiteral|mapPrivate) && it.kind&mapCapture != mapCapture {
			continue
		}
		if err := c.addParts(it, nth(list.Mappers, i)); err != nil {
			return c, err
		}
	}
	return c, nil
}

// nth indexes a C array. A missing one is all zeros.
func nth[T any](array *T, i int) (element T) {
	if array == nil {
		return element
	}
	return unsafe.Slice(array, i+1)[i]
}

func (c *construct) addParts(it Item, mapper unsafe.Pointer) error {
	if err := it.check(); err != nil {
		return err
	}
	if mapper == nil || it.is(mapStrided) {
		c.parts = append(c.parts, part{Item: it})
		return nil
	}
	// The item itself comes first, as a mapper passes on neither its modifiers
	// nor, for an empty section, the item.
	if it.size == 0 || it.is(mapPresent) {
		whole := Item{base: it.base, begin: it.begin, kind: it.kind &^ (mapTo | mapFrom), name: it.name}
		c.parts = append(c.parts, part{Item: whole})
	}
	c.given = c.runtime.host.Expand(c.given[:0], mapper, it)
	for _, given := range c.given {
		if !given.is(mapAttach) {
			given.kind |= it.kind & (mapAlways | mapDelete | mapClose | mapHold)
		}
		if given.name == nil {
			given.name = it.name
		}
		if err := given.check(); err != nil {
			return err
		}
		c.parts = append(c.parts, part{Item: given})
	}
	return nil
}

func (it *Item) check() error {
	switch {
	case it.size > math.MaxInt64 || it.end() < it.begin:
		return fmt.Errorf("map %s at %#x: its size is %d", variableName(it.name), it.begin, int64(it.size))
	case it.begin == 0 && it.size > 0 && it.is(mapTo|mapFrom) && !it.is(mapLiteral|mapAttach):
		return fmt.Errorf("map %s: the pointer is null", it.String()) // passing it would move every item to the heap
	}
	return nil
}

// end adds any failure of its own to err.
func (c *construct) end(err error) error {
	if c.queue == nil {
		return err
	}
	if err != nil {
		err = errors.Join(err, c.wait())
	}
	for _, m := range c.temporary {
		if freeErr := m.Free(); err == nil {
			err = freeErr
		}
	}
	c.clauses, c.parts, c.temporary, c.args = emptied(c.clauses), emptied(c.parts), emptied(c.temporary), emptied(c.args)
	c.idle.Put(c)
	return err
}

// emptied keeps a slice's memory, unless a mapper has made it huge.
func emptied[T any](s []T) []T {
	if cap(s) > 4096 {
		return nil
	}
	return s[:0]
}

func (c *construct) wait() error { return c.queue.Wait(context.Background()) }

// perform is one step.
func (c *construct) perform(plan func(*construct) error) error {
	if len(c.parts) == 0 {
		return nil
	}
	c.lockForStep()
	err := plan(c)
	if err == nil && len(c.transfers) > 0 {
		c.unlockForCopies()
		err = c.awaitCopies(c.enqueue(c.transfers))
		c.relock()
	}
	return c.endStep(err)
}

func (c *construct) lockForStep() {
	c.mu.Lock()
	for c.busy > 0 && c.mustWait() {
		c.settled.Wait()
	}
	c.steps++
	c.step = c.steps
}

func (c *construct) unlockForCopies() {
	c.busy++
	c.mu.Unlock()
}

func (c *construct) relock() {
	c.mu.Lock()
	c.busy--
	c.settled.Broadcast()
}

// endStep releases the lock.
func (c *construct) endStep(err error) error {
	for _, m := range c.owned {
		m.owner = nil
	}
	for _, m := range c.dead {
		c.table.remove(m)
		c.traceRemoved(m)
	}
	c.mu.Unlock()
	for _, m := range c.dead {
		if m.memory.Size() > 0 {
			err = errors.Join(err, m.memory.Free())
		}
	}
	c.transfers, c.owned, c.dead = emptied(c.transfers), emptied(c.owned), emptied(c.dead)
	return err
}

func (c *construct) mustWait() bool {
	for i := range c.parts {
		p := &c.parts[i]
		it := p.Item
		switch {
		case p.is(mapStrided):
			it = Item{begin: p.base}
		case p.is(mapAttach):
			it.size = 0
		}
		if m := c.table.find(&it); m != nil && m.owner != nil || p.mapping != nil && p.mapping.owner != nil {
			return true
		}
		if p.is(mapAttach | mapPointee) {
			if m := c.table.overlap(p.base, p.base+wordSize); m != nil && m.owner != nil {
				return true
			}
		}
	}
	return false
}

func (c *construct) own(m *mapping) {
	if m.owner == nil {
		m.owner, c.owned = c, append(c.owned, m)
	}
}

// Data is a directive that maps or copies, and runs no code.
type Data uint8

// The directives. A target data region is an Enter and an Exit.
const (
	Enter Data = iota
	Exit
	Update
)

// Move performs a data directive. For use_device_ptr and use_device_addr, Enter
// stores the device's addresses in the list's bases.
func (r *Runtime) Move(directive Data, where *Location, number, count int, list Clauses) error {
	t, err := r.forConstruct(number)
	if t == nil || err != nil {
		return where.blame(err)
	}
	c, err := t.begin(count, &list)
	if err == nil {
		c.traceClauses([...]string{"Entering OpenMP data region", "Exiting OpenMP data region", "Updating OpenMP data"}[directive], where)
		err = c.perform([...]func(*construct) error{(*construct).enter, (*construct).exit, (*construct).update}[directive])
	}
	if err == nil && directive == Enter {
		for i := range c.clauses {
			if it := &c.clauses[i]; it.is(mapReturn) {
				unsafe.Slice(list.Bases, count)[i] = it.pointer
			}
		}
	}
	return t.conclude(where, c.end(err))
}
