package device

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/support/interval"
)

// pool keeps the driver's allocations, and cuts ours from them. The device's lock guards it.
//
// While a size class has few allocations, each has a block to itself and ends
// where the block does, so that whatever the driver does to catch an overrun
// still works. Blocks grow with the class, so that many small allocations
// don't take a page each.
type pool struct {
	limit   int // of idle
	idle    int // bytes in blocks that hold no allocation
	classes map[classKey]*class
	blocks  interval.Map[*block]
	clock   uint64
}

type classKey struct {
	kind MemoryKind
	size int
}

// class is the blocks whose chunks have one size.
type class struct {
	roomy []*block // those with a free chunk
	live  int      // allocations
}

// block is one allocation of the driver's.
type block struct {
	kind      MemoryKind
	address   uint64
	chunkSize int
	class     *class        // nil if the block is not to be kept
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

// span is the room that the request needs at the default alignment. Drivers
// differ in the larger ones that they honour.
func (r request) span() int { return r.size + r.align - alignment }

// classSize rounds up by at most a quarter.
func classSize(span int) int {
	step := max(alignment, 1<<bits.Len(uint(span-1))/8)
	return (span + step - 1) &^ (step - 1)
}

// classOf returns a nil class for a request that is too large to keep.
func (p *pool) classOf(r request, maxAlloc uint64) (c *class, chunkSize int) {
	if r.span() > p.limit/4 || uint64(r.span()) > maxAlloc/2 {
		return nil, r.span()
	}
	key := classKey{r.kind, classSize(r.span())}
	if c = p.classes[key]; c == nil {
		c = &class{}
		p.classes[key] = c
	}
	return c, key.size
}

func (d *Device) allocate(r request) (*allocation, error) {
	const largestShared, perChunk = 2 << 20, 16
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return nil, errDeviceClosed
	}
	c, chunkSize := d.pool.classOf(r, d.adapter.limits.MaxAlloc)
	count := 1
	if c != nil {
		if last := len(c.roomy) - 1; last >= 0 {
			a := d.pool.carve(c.roomy[last], r)
			d.mu.Unlock()
			return a, nil
		}
		// A discrete card migrates a whole block when the host touches it, even from under a kernel.
		if r.kind != SharedMemory || d.adapter.limits.Integrated {
			count = max(min(c.live/perChunk, min(largestShared, d.pool.limit/4)/chunkSize), 1)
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
		c.roomy = append(c.roomy, b)
	}
	return d.pool.carve(b, r), nil
}

// carve takes a chunk of b, which is the last of its class's roomy blocks.
func (p *pool) carve(b *block, r request) *allocation {
	if b.isIdle() {
		p.idle -= b.size()
	}
	last := len(b.free) - 1
	i := int(b.free[last])
	b.free = b.free[:last]
	if c := b.class; c != nil {
		if c.live++; last == 0 {
			c.roomy = c.roomy[:len(c.roomy)-1]
		}
	}
	end := b.address + uint64((i+1)*b.chunkSize)
	b.chunks[i] = &allocation{block: b, address: (end - uint64(r.size)) &^ uint64(r.align-1), size: r.size}
	return b.chunks[i]
}

// giveBack ends an allocation that no work uses. It needs d.mu.
func (d *Device) giveBack(a *allocation) error {
	p, b := &d.pool, a.block
	if p.classes == nil { // Close got there first
		return nil
	}
	d.inUse.add(b.kind, -1)
	i := int(a.address-b.address) / b.chunkSize
	b.chunks[i], b.free = nil, append(b.free, int32(i))
	if b.isIdle() {
		p.clock++
		p.idle, b.idleSince = p.idle+b.size(), p.clock
	}
	c := b.class
	if c == nil {
		return d.evict([]*block{b})
	}
	if c.live--; len(b.free) == 1 {
		c.roomy = append(c.roomy, b)
	}
	if p.idle > p.limit {
		return d.trim(p.limit / 4 * 3) // so that the next free needn't search again
	}
	return nil
}

// trim returns idle blocks to the driver, the stalest first, until at most keep bytes are left. It needs d.mu.
func (d *Device) trim(keep int) error {
	var idle []*block
	for b := range d.pool.blocks.Values() {
		if b.isIdle() {
			idle = append(idle, b)
		}
	}
	slices.SortFunc(idle, func(a, b *block) int { return cmp.Compare(b.idleSince, a.idleSince) })
	for len(idle) > 0 && idle[0].size() <= keep {
		keep, idle = keep-idle[0].size(), idle[1:]
	}
	return d.evict(idle)
}

func (d *Device) evict(idle []*block) (err error) {
	p := &d.pool
	for _, b := range idle {
		p.blocks.Delete(b.address)
		p.idle -= b.size()
		if c := b.class; c != nil {
			c.roomy = slices.DeleteFunc(c.roomy, func(other *block) bool { return other == b })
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
