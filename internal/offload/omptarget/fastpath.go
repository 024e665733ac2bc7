package omptarget

import (
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/device"
)

// A short region that maps a little data spends most of its time on waits and
// allocations. Once a region is known to be short, it takes a faster way.

const (
	brief     = 100 * time.Microsecond // for so long may a region keep other threads from its new mappings
	timeEvery = 8                      // of the runs that are thought to be brief

	shelfLength, shelfItemSize = 16, 64 << 10
)

// runWithCopies takes over a step of entry that owns some mappings.
func (c *construct) runWithCopies(p *program, k *kernel, args *KernelArgs) error {
	run, wasBrief := c.runAfterCopies, k.wasBrief.Load()
	if wasBrief && c.runtime.info.Load() == 0 && !slices.ContainsFunc(c.owned, func(m *mapping) bool { return m.created != c.step }) {
		if run = c.runAtOnce; k.briefRuns.Add(1)%timeEvery != 0 {
			return run(p, k, args)
		}
	}
	start := time.Now()
	err := run(p, k, args)
	k.wasBrief.Store(time.Since(start) < brief)
	return err
}

// runAtOnce keeps the new mappings to itself. Then it knows that they end with
// the region, and can wait once for the copies both ways and the kernel.
func (c *construct) runAtOnce(p *program, k *kernel, args *KernelArgs) error {
	before := len(c.transfers)
	for i := range c.parts {
		if it := &c.parts[i]; it.mapping != nil && it.mapping.owner == c && it.is(mapFrom) {
			c.plan(false, it.mapping, it.begin, it.end(), it.name)
		}
	}
	c.parts = slices.DeleteFunc(c.parts, func(it part) bool { return it.mapping == nil || it.mapping.owner == c })
	c.unlockForCopies()
	err := c.enqueue(c.transfers[:before])
	if err == nil {
		err = c.launch(p, k, args)
	}
	if err == nil {
		err = c.enqueue(c.transfers[before:])
	}
	if err = c.awaitKernel(err); err == nil {
		c.deliver()
	}
	c.relock()
	for _, m := range c.owned {
		c.shelve(m)
	}
	return c.endStep(err)
}

// shelve ends a mapping that no other thread has seen, and keeps it for the next
// region. With the same memory, the kernel's arguments needn't be sent again.
func (c *construct) shelve(m *mapping) {
	if c.runtime.freshMemory || m.memory.Size() > shelfItemSize {
		c.dead = append(c.dead, m)
		return
	}
	if len(c.shelf) == shelfLength {
		c.temporary, c.shelf = append(c.temporary, c.shelf[0]), slices.Delete(c.shelf, 0, 1)
	}
	c.table.remove(m)
	if c.shelf = append(c.shelf, m.memory); len(c.blanks) < shelfLength {
		c.blanks = append(c.blanks, m)
	}
}

func (c *construct) newMapping() (m *mapping) {
	last := len(c.blanks) - 1
	if last < 0 {
		return new(mapping)
	}
	m, c.blanks = c.blanks[last], c.blanks[:last]
	return m
}

func (c *construct) newMemory(size, align uint64) (device.Memory, error) {
	for i, memory := range c.shelf {
		if uint64(memory.Size()) == size && memory.Address()&(align-1) == 0 {
			c.shelf = slices.Delete(c.shelf, i, i+1)
			return memory, nil
		}
	}
	return c.device.AllocAligned(device.DeviceMemory, int(size), int(align))
}
