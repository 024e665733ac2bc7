package omptarget

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget/profile"
)

// This file has OpenMP's device memory routines. For the host's device number, the caller allocates and frees memory itself.

var errHost = errors.New("the device is the host")

// notHost calls find, which is opened or loaded, and makes the host's number an error.
func (r *Runtime) notHost(find func(*Runtime, int) (*target, error), number int) (*target, error) {
	t, err := find(r, number)
	if t == nil && err == nil {
		err = errHost
	}
	return t, err
}

// Alloc is omp_target_alloc. It returns null, and no error, if there is not enough memory.
func (r *Runtime) Alloc(kind device.MemoryKind, size uint64, number int) (uint64, error) {
	t, err := r.notHost((*Runtime).opened, number)
	if err != nil || size == 0 || size > math.MaxInt64 {
		return 0, err
	}
	var memory device.Memory
	if routine := t.beginRoutine("omp_target_alloc"); routine != nil {
		defer routine.end()
		observed := t.beginAlloc(routine, 0, size, nil)
		defer func() { observed.endAlloc(memory.Address()) }()
	}
	memory, err = t.device.Alloc(kind, int(size))
	if errors.Is(err, device.ErrOutOfResources) {
		return 0, nil
	} else if err != nil {
		return 0, t.wrapError(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.allocations[memory.Address()] = memory
	return memory.Address(), nil
}

// Free is omp_target_free.
func (r *Runtime) Free(address uint64, number int) error {
	t, err := r.notHost((*Runtime).opened, number)
	if err != nil || address == 0 {
		return err
	}
	t.mu.Lock()
	memory, ok := t.allocations[address]
	delete(t.allocations, address)
	t.mu.Unlock()
	if !ok {
		return t.wrapError(fmt.Errorf("%#x is not from omp_target_alloc, or was freed already", address))
	}
	routine := t.beginRoutine("omp_target_free")
	defer routine.end()
	return t.free(routine, memory, address)
}

// MappedPointer is omp_get_mapped_ptr. It returns null for an address that is not mapped.
func (r *Runtime) MappedPointer(address uint64, number int) (uint64, error) {
	t, err := r.loaded(number)
	if err != nil {
		return 0, err
	}
	if t == nil || address == 0 {
		return address, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		m := t.table.overlap(address, address+1)
		switch {
		case m == nil:
			return 0, nil
		case m.owner == nil:
			return m.translate(address), nil
		}
		t.copiesDone.Wait() // another thread is still copying the data
	}
}

// Accessible is omp_target_is_accessible: whether regions can use host memory without mapping it.
func (r *Runtime) Accessible(address, size uint64, number int) (bool, error) {
	t, err := r.opened(number)
	if err != nil || address == 0 {
		return false, err
	}
	if t == nil || t.sharesMemory() && t.properties.Type == device.CPU {
		return true, nil
	}
	memory, ok := t.device.Lookup(address)
	return ok && size <= uint64(memory.Size())-(address-memory.Address()), nil
}

// Associate is omp_target_associate_ptr.
func (r *Runtime) Associate(host, onDevice, size uint64, number int) error {
	t, err := r.notHost((*Runtime).loaded, number)
	if err != nil {
		return err
	}
	if host == 0 || onDevice == 0 || host+size <= host {
		return errors.New("a pointer is null, or the size is zero or too large")
	}
	if err := t.associate(host, onDevice, size); err != nil {
		return err
	}
	t.reportAssociation("omp_target_associate_ptr", profile.Associate, host, onDevice, size)
	return nil
}

func (t *target) associate(host, onDevice, size uint64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch m := t.table.overlap(host, host+size); {
	case m == nil:
		t.table.insert(&mapping{base: host, begin: host, end: host + size, device: onDevice, origin: associated})
	case m.begin != host || m.device != onDevice || m.end != host+size:
		return fmt.Errorf("%v has storage on the device already", m.item())
	}
	return nil
}

// Disassociate is omp_target_disassociate_ptr.
func (r *Runtime) Disassociate(host uint64, number int) error {
	t, err := r.notHost((*Runtime).loaded, number)
	if err != nil {
		return err
	}
	if err := t.disassociate(host); err != nil {
		return err
	}
	t.reportAssociation("omp_target_disassociate_ptr", profile.Disassociate, host, 0, 0)
	return nil
}

func (t *target) disassociate(host uint64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.table.overlap(host, host+1)
	if m == nil || m.begin != host || m.origin != associated {
		return fmt.Errorf("%#x was not given to omp_target_associate_ptr", host)
	}
	t.table.remove(m)
	return nil
}

// Fill is omp_target_memset.
func (r *Runtime) Fill(address uint64, value byte, size uint64, number int) error {
	t, err := r.notHost((*Runtime).opened, number)
	if err != nil || address == 0 || size == 0 {
		return err
	}
	if err := t.checkRange(address, size); err != nil {
		return err
	}
	if routine := t.beginRoutine("omp_target_memset"); routine != nil {
		defer routine.end()
		defer routine.begin(profile.Event{Kind: profile.Fill, From: onHost(0), To: t.onDevice(address), Bytes: size}).end()
	}
	c, err := t.begin(0, nil)
	if err == nil {
		err = c.queue.Fill(t.at(address, size), []byte{value})
	}
	if err == nil {
		err = c.wait()
	}
	return c.end(err)
}

// checkRange returns an error for a range that starts in one of the device's allocations and runs past its end. t may be nil.
func (t *target) checkRange(address, size uint64) error {
	if size > math.MaxInt64 {
		return fmt.Errorf("the size is %d", int64(size))
	}
	if t == nil {
		return nil
	}
	if m, ok := t.device.Lookup(address); ok && size > uint64(m.Size())-(address-m.Address()) {
		return fmt.Errorf("%d bytes at %#x run past the allocation of %d bytes at %#x", size, address, m.Size(), m.Address())
	}
	return nil
}

// Array is one side of a copy.
type Array struct {
	Address         uint64
	Device          int
	Offsets, Extent []uint64 // in elements, for each dimension
}

// Copy is omp_target_memcpy_rect. With no dimensions, it copies one element.
func (r *Runtime) Copy(dst, src Array, elementSize uint64, volume []uint64) error {
	to, err := r.opened(dst.Device)
	if err != nil {
		return err
	}
	from, err := r.opened(src.Device)
	if err != nil || elementSize == 0 || slices.Contains(volume, 0) {
		return err
	}
	dstSteps, err := dst.steps(to, elementSize, volume)
	if err != nil {
		return fmt.Errorf("the destination: %w", err)
	}
	srcSteps, err := src.steps(from, elementSize, volume)
	if err != nil {
		return fmt.Errorf("the source: %w", err)
	}
	// Merge the innermost dimensions that are contiguous on both sides into one run of bytes.
	run := elementSize
	for n := len(volume); n > 0 && dstSteps[n-1] == run && srcSteps[n-1] == run; n-- {
		run *= volume[n-1]
		volume = volume[:n-1]
	}
	var walk func(dimension int, dst, src uint64, move func(dst, src uint64) error) error
	walk = func(dimension int, dst, src uint64, move func(dst, src uint64) error) error {
		if dimension == len(volume) {
			return move(dst, src)
		}
		for i := range volume[dimension] {
			if err := walk(dimension+1, dst+i*dstSteps[dimension], src+i*srcSteps[dimension], move); err != nil {
				return err
			}
		}
		return nil
	}
	return copyRuns(to, from, run, func(move func(dst, src uint64) error) error { return walk(0, dst.Address, src.Address, move) })
}

// steps checks that the volume fits in the array, and returns the stride of each dimension in bytes.
// It also moves a.Address to the first element to copy.
func (a *Array) steps(t *target, elementSize uint64, volume []uint64) ([]uint64, error) {
	if a.Address == 0 {
		return nil, errors.New("the pointer is null")
	}
	steps := make([]uint64, len(volume))
	step := elementSize
	span := elementSize // bytes from the first element to the end of the last
	for i, count := range slices.Backward(volume) {
		if count > a.Extent[i] || a.Offsets[i] > a.Extent[i]-count {
			return nil, fmt.Errorf("%d elements from number %d are outside dimension %d, which has %d", count, a.Offsets[i], i, a.Extent[i])
		}
		steps[i] = step
		span += (count - 1) * step
		a.Address += a.Offsets[i] * step
		step *= a.Extent[i]
	}
	return steps, t.checkRange(a.Address, span)
}

// copyRuns copies size bytes for each pair of addresses that each yields. A nil target is the host.
func copyRuns(to, from *target, size uint64, each func(move func(dst, src uint64) error) error) error {
	if to == nil && from == nil {
		return each(func(dst, src uint64) error {
			copy(hostBytes(dst, size), hostBytes(src, size))
			return nil
		})
	}
	t := cmp.Or(to, from)
	routine := t.beginRoutine("omp_target_memcpy")
	defer routine.end()
	c, err := t.begin(0, nil)
	if err == nil {
		err = each(func(dst, src uint64) error {
			if routine == nil {
				return c.copyRun(to, from, dst, src, size)
			}
			defer beginCopy(routine, to, from, dst, src, size, nil).end()
			return c.complete(c.copyRun(to, from, dst, src, size))
		})
	}
	return c.end(c.complete(err))
}

// copyRun enqueues one copy. One between two devices is made at once.
func (c *construct) copyRun(to, from *target, dst, src, size uint64) error {
	switch {
	case from == nil:
		return c.queue.Write(c.at(dst, size), hostBytes(src, size))
	case to == nil:
		return c.queue.Read(hostBytes(dst, size), c.at(src, size))
	case to != from:
		return to.at(dst, size).CopyFrom(from.at(src, size))
	}
	return c.queue.Copy(c.at(dst, size), c.at(src, size))
}

// Properties describes a device. It returns false if the number is not a device's.
func (r *Runtime) Properties(number int) (device.Properties, bool) {
	if number < 0 || number >= r.NumDevices() {
		return device.Properties{}, false
	}
	return r.targets()[number].properties, true
}
