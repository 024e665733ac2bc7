package device

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/support/interval"
)

// pool is a size-class allocator on top of the driver's. It gets blocks from the driver, divides
// each into equal chunks, and keeps free blocks for reuse. The device's lock guards it.
//
// While a size class has few allocations, each gets a block to itself and is placed at the
// block's end, so that the driver's own detection of overruns still works. As the class
// grows, so do its blocks, so that many small allocations don't take a page each.
type pool struct {
	limit   int // the most that idle may be
	idle    int // bytes in blocks that hold no allocation
	classes map[classKey]*class
	blocks  interval.Map[*block]
	clock   uint64 // ticks each time a block becomes idle
}

type classKey struct {
	kind MemoryKind
	size int
}

// class is a size class: the blocks of one kind of memory whose chunks have one size.
type class struct {
	available []*block // the blocks that have a free chunk
	live      int      // the number of allocations
}

// block is one allocation from the driver.
type block struct {
	kind      MemoryKind
	address   uint64
	chunkSize int
	class     *class        // nil if the block goes back to the driver as soon as it is free
	chunks    []*allocation // nil where free
	free      []int32       // indexes into chunks
	idleSince uint64        // by the pool's clock
}

func (b *block) size() int    { return b.chunkSize * len(b.chunks) }
func (b *block) isIdle() bool { return len(b.free) == len(b.chunks) }

type request struct {
	kind        MemoryKind
	size, align int
}

// span is the size of a chunk that can hold the request. Drivers differ in the larger alignments
// that they honour, so blocks have the default one, and a stricter request is padded.
func (r request) span() int { return r.size + r.align - alignment }

// classSize rounds a span up to its size class, which adds at most a quarter.
func classSize(span int) int {
	step := max(alignment, 1<<bits.Len(uint(span-1))/8)
	return (span + step - 1) &^ (step - 1)
}

// classOf returns a request's size class and chunk size. The class is nil if the request is too large to pool.
func (p *pool) classOf(r request, maxAlloc uint64) (c *class, chunkSize int) {
	if r.span() > p.limit/4 || uint64(r.span()) > maxAlloc/2 {
		return nil, r.span()
	}
	key := classKey{r.kind, classSize(r.span())}
	c = p.classes[key]
	if c == nil {
		c = &class{}
		p.classes[key] = c
	}
	return c, key.size
}

// allocate takes a free chunk, or else gets a new block from the driver.
func (d *Device) allocate(r request) (*allocation, error) {
	// A new block has one chunk for each livePerChunk allocations in its class, up to maxBlockSize.
	const maxBlockSize, livePerChunk = 2 << 20, 16
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return nil, errDeviceClosed
	}
	c, chunkSize := d.pool.classOf(r, d.adapter.limits.MaxAlloc)
	count := 1
	if c != nil {
		if last := len(c.available) - 1; last >= 0 {
			a := d.pool.takeChunk(c.available[last], r)
			d.mu.Unlock()
			return a, nil
		}
		// A discrete card migrates a whole block of shared memory when the host touches any of it,
		// even while a kernel uses another part. So there, shared allocations never share a block.
		if r.kind != SharedMemory || d.adapter.limits.Integrated {
			maxCount := min(maxBlockSize, d.pool.limit/4) / chunkSize
			count = max(min(c.live/livePerChunk, maxCount), 1)
		}
	}
	d.creating.Add(1)
	d.mu.Unlock()
	defer d.creating.Done()

	b := &block{kind: r.kind, chunkSize: chunkSize, class: c, chunks: make([]*allocation, count), free: make([]int32, count)}
	for i := range b.free {
		b.free[i] = int32(i)
	}
	var err error
	switch relaxed := uint64(b.size()) > d.adapter.limits.MaxAlloc; r.kind {
	case DeviceMemory:
		b.address, err = d.context.AllocDevice(b.size(), alignment, relaxed)
	case HostMemory:
		b.address, err = d.context.AllocHost(b.size(), alignment)
	default:
		b.address, err = d.context.AllocShared(b.size(), alignment, relaxed)
	}
	switch {
	case err != nil:
		return nil, err
	case b.address%alignment != 0:
		return nil, errors.Join(errors.New("the driver ignored the alignment"), d.context.Free(b.address))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.pool.blocks.Insert(b.address, b.address+uint64(b.size()), b) {
		// Freeing it would take the memory from under the allocation that has it already.
		return nil, errors.New("the driver returned memory that is in use")
	}
	d.pool.idle += b.size()
	if c != nil {
		c.available = append(c.available, b)
	}
	return d.pool.takeChunk(b, r), nil
}

// takeChunk allocates a chunk of b. If b has a class, b must be the last of that class's available blocks.
func (p *pool) takeChunk(b *block, r request) *allocation {
	if b.isIdle() {
		p.idle -= b.size()
	}
	last := len(b.free) - 1
	i := int(b.free[last])
	b.free = b.free[:last]
	if c := b.class; c != nil {
		c.live++
		if len(b.free) == 0 {
			c.available = c.available[:len(c.available)-1]
		}
	}
	end := b.address + uint64((i+1)*b.chunkSize)
	b.chunks[i] = &allocation{block: b, address: (end - uint64(r.size)) &^ uint64(r.align-1), size: r.size}
	return b.chunks[i]
}

// releaseChunk returns an allocation's chunk to the pool. No work may be using it. The caller holds d.mu.
func (d *Device) releaseChunk(a *allocation) error {
	p := &d.pool
	b := a.block
	if p.classes == nil { // Close has already freed every block
		return nil
	}
	d.inUse.add(b.kind, -1)
	i := int(a.address-b.address) / b.chunkSize
	b.chunks[i] = nil
	b.free = append(b.free, int32(i))
	if b.isIdle() {
		p.clock++
		p.idle += b.size()
		b.idleSince = p.clock
	}
	c := b.class
	if c == nil {
		return d.evict([]*block{b})
	}
	c.live--
	if len(b.free) == 1 {
		c.available = append(c.available, b)
	}
	if p.idle > p.limit {
		return d.trim(p.limit / 4 * 3) // well below the limit, so that the next free needn't trim again
	}
	return nil
}

// trim returns idle blocks to the driver, least recently used first, until at most
// keep bytes of them are left. The caller holds d.mu.
func (d *Device) trim(keep int) error {
	var idle []*block
	for b := range d.pool.blocks.Values() {
		if b.isIdle() {
			idle = append(idle, b)
		}
	}
	slices.SortFunc(idle, func(a, b *block) int { return cmp.Compare(b.idleSince, a.idleSince) })
	for len(idle) > 0 && idle[0].size() <= keep {
		keep -= idle[0].size()
		idle = idle[1:]
	}
	return d.evict(idle)
}

// evict returns idle blocks to the driver. The caller holds d.mu.
func (d *Device) evict(idle []*block) (err error) {
	p := &d.pool
	for _, b := range idle {
		p.blocks.Delete(b.address)
		p.idle -= b.size()
		if c := b.class; c != nil {
			c.available = slices.DeleteFunc(c.available, func(other *block) bool { return other == b })
		}
		err = errors.Join(err, during("free memory", d.context.Free(b.address)))
	}
	return err
}

// find returns the allocation that holds an address, or nil.
func (p *pool) find(address uint64) *allocation {
	entry, found := p.blocks.Find(address)
	if !found {
		return nil
	}
	b := entry.Value
	if a := b.chunks[int(address-b.address)/b.chunkSize]; a != nil && address-a.address < uint64(a.size) {
		return a
	}
	return nil
}
