package omptarget

import (
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/device"
)

// This file is the fast path for short regions. One that maps a little data spends most of its
// time allocating, and waiting three times: for the copies in, the kernel and the copies out.
// Once a region is known to be short, it reuses the last run's device memory and waits only once.
// The price is that other threads which need its new mappings must wait until it ends.

const (
	shortRegion = 100 * time.Microsecond // the longest that a region should keep other threads from its mappings
	timeEvery   = 8                      // on the fast path, only one run in this many is timed

	// The most allocations that a construct keeps for reuse, and the largest.
	maxCached, maxCachedSize = 16, 64 << 10
)

// runWithCopies runs a region whose entry step owns some mappings, and ends that step. It takes the fast
// path if the region was short when last timed, nothing is being traced or observed, and all of those mappings are new.
func (c *construct) runWithCopies(p *program, k *kernel, args *KernelArgs) error {
	run := c.runAfterCopies
	isOlder := func(m *mapping) bool { return m.created != c.step }
	if k.wasShort.Load() && c.runtime.info.Load() == 0 && c.span == nil && !slices.ContainsFunc(c.owned, isOlder) {
		run = c.runWithOneWait
		if runs := k.fastRuns.Add(1); runs%timeEvery != 0 {
			return run(p, k, args)
		}
	}
	start := time.Now()
	err := run(p, k, args)
	k.wasShort.Store(time.Since(start) < shortRegion)
	return err
}

// runWithOneWait is the fast path. It keeps owning the new mappings while the kernel runs, so no other
// thread can add a reference to them. They are therefore certain to end with the region, and the
// copies back can be enqueued straight after the kernel.
func (c *construct) runWithOneWait(p *program, k *kernel, args *KernelArgs) error {
	before := len(c.transfers)
	for i := range c.parts {
		if it := &c.parts[i]; it.mapping != nil && it.mapping.owner == c && it.is(mapFrom) {
			c.plan(false, it.mapping, it.begin, it.end(), it.name)
		}
	}
	// Leave only the older mappings for the exit step.
	c.parts = slices.DeleteFunc(c.parts, func(it part) bool { return it.mapping == nil || it.mapping.owner == c })
	c.unlockForCopies()
	err := c.enqueue(c.transfers[:before])
	if err == nil {
		err = c.launch(p, k, args)
	}
	if err == nil {
		err = c.enqueue(c.transfers[before:])
	}
	err = c.kernelError(err, c.wait())
	if err == nil {
		c.unstage()
	}
	c.relock()
	for _, m := range c.owned {
		c.recycle(m)
	}
	return c.endStep(err)
}

// recycle removes a mapping that no other thread has used, and keeps its memory for the next region.
// If that gets the same memory, the kernel's arguments needn't be sent to the driver again.
func (c *construct) recycle(m *mapping) {
	if c.runtime.freshMemory || m.memory.Size() > maxCachedSize {
		c.dead = append(c.dead, m)
		return
	}
	if len(c.cachedMemory) == maxCached {
		c.temporary = append(c.temporary, c.cachedMemory[0]) // the oldest is freed when the construct ends
		c.cachedMemory = slices.Delete(c.cachedMemory, 0, 1)
	}
	c.table.remove(m)
	c.cachedMemory = append(c.cachedMemory, m.memory)
	if len(c.cachedMappings) < maxCached {
		c.cachedMappings = append(c.cachedMappings, m)
	}
}

// newMapping reuses a mapping if it can. The caller must set all of its fields.
func (c *construct) newMapping() *mapping {
	last := len(c.cachedMappings) - 1
	if last < 0 {
		return new(mapping)
	}
	m := c.cachedMappings[last]
	c.cachedMappings = c.cachedMappings[:last]
	return m
}

// newMemory returns device memory, from the construct's cache if that has the right size and alignment.
func (c *construct) newMemory(size, align uint64) (device.Memory, error) {
	for i, memory := range c.cachedMemory {
		if uint64(memory.Size()) == size && memory.Address()&(align-1) == 0 {
			c.cachedMemory = slices.Delete(c.cachedMemory, i, i+1)
			return memory, nil
		}
	}
	return c.device.AllocAligned(device.DeviceMemory, int(size), int(align))
}
