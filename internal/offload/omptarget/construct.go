package omptarget

import (
	"context"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget/profile"
)

// construct is one thread's work on one directive. Constructs are reused, so that
// running a region allocates next to nothing.
//
// The entry to a construct is one step, and the exit is another. A step has two phases:
//
//  1. With the target's lock held, it changes the mapping table and plans its copies.
//  2. Without the lock, it makes the copies. Meanwhile it owns the mappings that
//     it is copying, and any other step that needs one of them waits.
//
// A step does all its waiting before it changes or owns anything, so two steps can't deadlock.
type construct struct {
	*target
	queue *device.Queue
	step  uint64 // the number of the current step, from target.steps
	span  *span  // the directive's event, or nil if nothing observes it

	clauses  []clause // as the compiler lists them
	parts    []part   // the clauses that may be mapped, with mappers expanded
	expanded []Item   // scratch space for a mapper's output

	transfers []transfer      // the copies that this step has planned
	owned     []*mapping      // the mappings that this step owns
	dead      []*mapping      // the mappings to remove when this step ends
	temporary []device.Memory // to free when the construct ends
	args      []device.Arg    // of the kernel

	// These outlast a directive; see fastpath.go.
	cachedMemory   []device.Memory
	cachedMappings []*mapping
	launchBuffer   launchBuffer
	last           *region // the last that it ran, which saves a look-up
}

// clause is a list item as the compiler gave it, and what the kernel gets for it.
type clause struct {
	Item
	pointer uint64        // the device address of the item's base
	memory  device.Memory // the allocation that pointer points into, if that is known
	found   bool          // the item is in a mapping
	nulled  bool          // it is an unmapped host pointer, and was replaced with null
}

// part is an item that may be mapped: a clause, or one of the items that a clause's mapper produces.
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
		return c, t.wrapError(err)
	}
	for i := range count {
		it := Item{
			base:  nth(list.Bases, i),
			begin: nth(list.Begins, i),
			size:  nth(list.Sizes, i),
			kind:  mapType(nth(list.Types, i)),
			name:  nth(list.Names, i),
		}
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

// nth returns element i of a C array, or the zero value if the array is nil.
func nth[T any](array *T, i int) (element T) {
	if array == nil {
		return element
	}
	return unsafe.Slice(array, i+1)[i]
}

// addParts adds an item to c.parts. If it has a user-defined mapper, it adds what that produces instead.
func (c *construct) addParts(it Item, mapper unsafe.Pointer) error {
	if err := it.check(); err != nil {
		return err
	}
	if mapper == nil || it.is(mapStrided) {
		c.parts = append(c.parts, part{Item: it})
		return nil
	}
	// A mapper drops the present modifier, and produces nothing for an empty section.
	// In those cases, add an empty item that stands for the original.
	if it.size == 0 || it.is(mapPresent) {
		whole := Item{base: it.base, begin: it.begin, kind: it.kind &^ (mapTo | mapFrom), name: it.name}
		c.parts = append(c.parts, part{Item: whole})
	}
	c.expanded = c.runtime.host.Expand(c.expanded[:0], mapper, it)
	for _, expanded := range c.expanded {
		if !expanded.is(mapAttach) {
			expanded.kind |= it.kind & (mapAlways | mapDelete | mapClose | mapHold)
		}
		if expanded.name == nil {
			expanded.name = it.name
		}
		if err := expanded.check(); err != nil {
			return err
		}
		c.parts = append(c.parts, part{Item: expanded})
	}
	return nil
}

// check refuses an item whose range is impossible.
func (it *Item) check() error {
	switch {
	case it.size > math.MaxInt64 || it.end() < it.begin:
		return fmt.Errorf("map %s at %#x: its size is %d", variableName(it.name), it.begin, int64(it.size))
	case it.begin == 0 && it.size > 0 && it.is(mapTo|mapFrom) && !it.is(mapLiteral|mapAttach):
		return fmt.Errorf("map %s: the pointer is null", it.String()) // passing it would move every item to the heap
	}
	return nil
}

// end frees the construct's temporary memory and returns it to the pool. It takes the
// directive's result, and returns that with any failure of its own.
func (c *construct) end(err error) error {
	if c.queue == nil {
		return err
	}
	if err != nil {
		err = errors.Join(err, c.wait()) // the next user must find the queue empty
		c.launchBuffer.isValid = false   // a kernel that failed may have left its count of teams there
	}
	if c.span != nil {
		err = c.endObserved(err)
	}
	for _, m := range c.temporary {
		if freeErr := m.Free(); err == nil {
			err = freeErr
		}
	}
	c.clauses = emptied(c.clauses)
	c.parts = emptied(c.parts)
	c.temporary = emptied(c.temporary)
	c.args = emptied(c.args)
	c.idle.Put(c)
	return err
}

// emptied returns an empty slice that reuses the memory of s, unless a mapper has made that huge.
func emptied[T any](s []T) []T {
	if cap(s) > 4096 {
		return nil
	}
	return s[:0]
}

func (c *construct) wait() error { return c.queue.Wait(context.Background()) }

// perform runs one step: plan, with the lock held, and then the copies that it planned.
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

// lockForStep begins a step. It takes the target's lock, and waits until no other step owns a mapping that this one needs.
func (c *construct) lockForStep() {
	c.mu.Lock()
	for c.busy > 0 && c.mustWait() {
		c.copiesDone.Wait()
	}
	c.steps++
	c.step = c.steps
}

// unlockForCopies begins the second phase of a step, and relock ends it.
func (c *construct) unlockForCopies() {
	c.busy++
	c.mu.Unlock()
}

func (c *construct) relock() {
	c.mu.Lock()
	c.busy--
	c.copiesDone.Broadcast()
}

// endStep gives up the step's mappings, removes the dead ones, and releases the target's lock.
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
			err = errors.Join(err, c.free(c.span, m.memory, m.device))
		}
	}
	c.transfers = emptied(c.transfers)
	c.owned = emptied(c.owned)
	c.dead = emptied(c.dead)
	return err
}

// mustWait reports whether another step owns a mapping that this construct's items touch.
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

// own makes other steps that need a mapping wait until this step ends.
func (c *construct) own(m *mapping) {
	if m.owner == nil {
		m.owner = c
		c.owned = append(c.owned, m)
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

var dataDirectives = [...]struct {
	title string // in the trace
	plan  func(*construct) error
	name  string // in a profile
	kind  profile.Kind
}{
	Enter:  {"Entering OpenMP data region", (*construct).enter, "target enter data", profile.EnterData},
	Exit:   {"Exiting OpenMP data region", (*construct).exit, "target exit data", profile.ExitData},
	Update: {"Updating OpenMP data", (*construct).update, "target update", profile.Update},
}

// Move performs a data directive on the device with that number. For use_device_ptr and
// use_device_addr, Enter stores the device addresses in list.Bases.
func (r *Runtime) Move(directive Data, where *Location, number, count int, list Clauses) error {
	t, err := r.forConstruct(number)
	if t == nil || err != nil {
		return where.wrapError(err)
	}
	var observed *span
	if r.isObserved() {
		observed = t.beginData(directive, where, count)
	}
	c, err := t.begin(count, &list)
	c.span = observed
	if err == nil {
		c.traceClauses(dataDirectives[directive].title, where)
		err = c.perform(dataDirectives[directive].plan)
	}
	if err == nil && directive == Enter {
		for i := range c.clauses {
			if it := &c.clauses[i]; it.is(mapReturn) {
				unsafe.Slice(list.Bases, count)[i] = it.pointer
			}
		}
	}
	return t.reportError(where, c.end(err))
}
