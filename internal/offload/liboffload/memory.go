package liboffload

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
)

type allocation struct {
	device.Memory
	kind uint32 // an ol_alloc_type_t
}

// MemAlloc is olMemAlloc.
func (s *Session) MemAlloc(on Handle, kind uint32, size uint64, out *uint64) error {
	kinds := []device.MemoryKind{device.HostMemory, device.DeviceMemory, device.SharedMemory} // by ol_alloc_type_t
	t, err := lookUp[*target](s, on)
	err = cmp.Or(err, notNull("AllocationOut", out))
	switch {
	case size == 0:
		return errorf(InvalidSize, "Size is zero")
	case err != nil:
		return err
	case kind >= uint32(len(kinds)):
		return errorf(InvalidEnumeration, "there is no allocation type %d", kind)
	}
	d, err := t.open()
	if err != nil {
		return err
	}
	where := kinds[kind]
	if t.isHost {
		where = device.HostMemory
	}
	memory, err := d.Alloc(where, int(min(size, math.MaxInt64)))
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.allocations[memory.Address()] = allocation{memory, kind}
	*out = memory.Address()
	return nil
}

// MemFree is olMemFree. Work that is queued already may still use the memory.
func (s *Session) MemFree(address uint64) error {
	if address == 0 {
		return errorf(InvalidNullPointer, "Address is null")
	}
	for _, t := range s.devices() {
		t.mu.Lock()
		a, found := t.allocations[address]
		delete(t.allocations, address)
		t.mu.Unlock()
		if found {
			return a.Free()
		}
	}
	return errorf(InvalidArgument, "the address is not from olMemAlloc, or was freed already")
}

// allocationAt finds the allocation that holds an address.
func (s *Session) allocationAt(address uint64) (*target, allocation, bool) {
	for _, t := range s.devices() {
		if a, found := t.allocationAt(address); found {
			return t, a, true
		}
	}
	return nil, allocation{}, false
}

func (t *target) allocationAt(address uint64) (a allocation, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.allocations) == 0 {
		return a, false
	}
	d, _ := t.open() // it can't fail, as the device has allocations
	if whole, ok := d.Lookup(address); ok {
		a, found = t.allocations[whole.Address()]
	}
	return a, found
}

// checkRange returns an error for a range that starts in an allocation and runs past its end.
func (s *Session) checkRange(address, size uint64) error {
	if size > math.MaxInt64 {
		return errorf(InvalidSize, "the size is %d", int64(size))
	}
	if _, a, found := s.allocationAt(address); found && size > a.Address()+uint64(a.Size())-address {
		return errorf(InvalidSize, "%d bytes from offset %d run past an allocation of %d", size, address-a.Address(), a.Size())
	}
	return nil
}

func hostBytes(address, size uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size)
}

// Memcpy is olMemcpy.
func (s *Session) Memcpy(in Handle, dst uint64, dstDevice Handle, src uint64, srcDevice Handle, size uint64) error {
	to, dstErr := lookUp[*target](s, dstDevice)
	from, srcErr := lookUp[*target](s, srcDevice)
	q, err := s.optionalQueue(in)
	err = cmp.Or(dstErr, srcErr, err)
	switch {
	case err != nil:
		return err
	case dst == 0 || src == 0:
		return errorf(InvalidNullPointer, "DstPtr or SrcPtr is null")
	case to.isHost && from.isHost && q != nil:
		return errorf(InvalidArgument, "a copy from the host to the host takes no queue")
	}
	if err := cmp.Or(s.checkRange(dst, size), s.checkRange(src, size)); err != nil {
		return err
	}
	toDevice, dstErr := to.open()
	fromDevice, srcErr := from.open()
	if err := cmp.Or(dstErr, srcErr); err != nil {
		return err
	}
	dstMemory := toDevice.MemoryAt(dst, int(size))
	srcMemory := fromDevice.MemoryAt(src, int(size))
	on := to // the device that performs the copy
	work := func(q *device.Queue) error { return q.Copy(dstMemory, srcMemory) }
	switch {
	case to.isHost && from.isHost:
		copy(hostBytes(dst, size), hostBytes(src, size))
		return nil
	case from.isHost:
		work = func(q *device.Queue) error { return q.Write(dstMemory, hostBytes(src, size)) }
	case to.isHost:
		on = from
		work = func(q *device.Queue) error { return q.Read(hostBytes(dst, size), srcMemory) }
	case to != from:
		return q.onHost(func() error { return dstMemory.CopyFrom(srcMemory) })
	}
	if q != nil && q.target != on {
		return q.onHost(func() error { return on.submit(nil, work) })
	}
	return on.submit(q, work)
}

// onHost runs work that the queue's device can't do in a host function, in the queue's order.
// The work is skipped if earlier work has failed. If q is nil, it runs at once.
func (q *queue) onHost(work func() error) error {
	if q == nil {
		return work()
	}
	return q.Call(func(earlier error) {
		if earlier == nil {
			q.fail(work())
		}
	})
}

// MemFill is olMemFill.
func (s *Session) MemFill(in Handle, address, patternSize uint64, pattern *byte, size uint64) error {
	q, err := s.optionalQueue(in)
	err = cmp.Or(err, notNull("PatternPtr", pattern))
	switch {
	case patternSize == 0 || size%patternSize != 0:
		return errorf(InvalidSize, "%d bytes are not a whole number of patterns of %d", size, patternSize)
	case err != nil:
		return err
	case address == 0:
		return errorf(InvalidNullPointer, "Ptr is null")
	}
	if err := s.checkRange(address, size); err != nil || size == 0 {
		return err
	}
	t := s.ownerOf(address)
	switch {
	case q != nil && t != nil && t != q.target && !t.isHost:
		return errorf(InvalidDevice, "the memory belongs to another device than the queue")
	case q != nil:
		t = q.target
	case t == nil:
		return errorf(InvalidArgument, "without a queue, Ptr must be in memory from olMemAlloc, or in a global variable")
	}
	d, err := t.open()
	if err != nil {
		return err
	}
	return t.submit(q, func(q *device.Queue) error {
		return q.Fill(d.MemoryAt(address, int(size)), unsafe.Slice(pattern, patternSize))
	})
}

// ownerOf returns the device that has an allocation or a global at an address, or nil.
func (s *Session) ownerOf(address uint64) *target {
	if t, _, found := s.allocationAt(address); found {
		return t
	}
	for _, o := range s.objects.All() {
		if sym, ok := o.(*symbol); ok && address-sym.global.Address() < uint64(sym.global.Size()) {
			return sym.target
		}
	}
	return nil
}

// registration is host memory from olMemRegister. Level Zero can copy from any
// host memory, so registering pins nothing: it only serves the API's error checks.
type registration struct{ users int }

// MemRegister is olMemRegister.
func (s *Session) MemRegister(on Handle, address, size uint64, out *uint64) error {
	t, err := lookUp[*target](s, on)
	err = cmp.Or(err, notNull("PinnedPtr", out))
	switch {
	case address+size <= address:
		return errorf(InvalidSize, "Size is %d", size)
	case err != nil:
		return err
	case address == 0:
		return errorf(InvalidNullPointer, "Ptr is null")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch old, found := t.registered.Overlap(address, address+size); {
	case !found:
		t.registered.Insert(address, address+size, &registration{users: 1})
	case old.Begin <= address && address+size <= old.End:
		old.Value.users++
	default:
		return errorf(InvalidArgument, "the memory overlaps part of a registered buffer")
	}
	*out = address
	return nil
}

// MemUnregister is olMemUnregister.
func (s *Session) MemUnregister(on Handle, address uint64) error {
	t, err := lookUp[*target](s, on)
	switch {
	case err != nil:
		return err
	case address == 0:
		return errorf(InvalidNullPointer, "Ptr is null")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	entry, found := t.registered.Find(address)
	if !found {
		return errorf(InvalidArgument, "the memory is not registered")
	}
	entry.Value.users--
	if entry.Value.users == 0 {
		t.registered.Delete(address)
	}
	return nil
}
