package core

import (
	"bytes"
	"errors"
	"math"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// maxTransfer is more than any address space, and leaves room for arithmetic on sizes.
const maxTransfer = math.MaxInt64 >> 8

// AppendMemoryCopy is zeCommandListAppendMemoryCopy.
func (l *CommandList) AppendMemoryCopy(dst, src, size uintptr, signal spec.EventHandle, waits []spec.EventHandle) error {
	if size > maxTransfer {
		return errSize
	}
	if l.context.strict {
		l.blockForSmallCopy(dst, src, size)
	}
	return l.append(operation{dst: dst, src: src, size: int(size)}, signal, waits)
}

// AppendMemoryCopyFromContext is zeCommandListAppendMemoryCopyFromContext.
func (l *CommandList) AppendMemoryCopyFromContext(dst uintptr, from *Context, src, size uintptr, signal spec.EventHandle, waits []spec.EventHandle) error {
	if from.device.backend != l.context.device.backend {
		return Because(errArgument, errors.New("the source's context is of another device"))
	}
	return l.AppendMemoryCopy(dst, src, size, signal, waits)
}

// box is a block of rows in memory.
type box struct {
	base              uintptr
	region            spec.CopyRegion
	pitch, slicePitch uint32
}

// row returns the address of row y of slice z.
func (b *box) row(y, z uint32) uintptr {
	r := &b.region
	address := b.base + uintptr(r.OriginX) + (uintptr(r.OriginY)+uintptr(y))*uintptr(b.pitch)
	if r.Depth > 0 { // else it has two dimensions, and no slices
		address += (uintptr(r.OriginZ) + uintptr(z)) * uintptr(b.slicePitch)
	}
	return address
}

// AppendMemoryCopyRegion is zeCommandListAppendMemoryCopyRegion.
func (l *CommandList) AppendMemoryCopyRegion(
	dst uintptr, dstRegion *spec.CopyRegion, dstPitch, dstSlicePitch uint32,
	src uintptr, srcRegion *spec.CopyRegion, srcPitch, srcSlicePitch uint32,
	signal spec.EventHandle, waits []spec.EventHandle,
) error {
	width, height, depth := srcRegion.Width, srcRegion.Height, max(srcRegion.Depth, 1)
	if dstRegion.Width != width || dstRegion.Height != height || max(dstRegion.Depth, 1) != depth {
		return errArgument
	}
	if width == 0 {
		return l.AppendBarrier(signal, waits)
	}
	to := box{dst, *dstRegion, dstPitch, dstSlicePitch}
	from := box{src, *srcRegion, srcPitch, srcSlicePitch}
	write := func(e *engine) error {
		for z := range depth {
			for y := range height {
				if err := e.backend.Copy(to.row(y, z), from.row(y, z), int(width)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return l.append(operation{dst: dst, src: src, write: write}, signal, waits)
}

// AppendMemoryFill is zeCommandListAppendMemoryFill.
func (l *CommandList) AppendMemoryFill(dst uintptr, pattern unsafe.Pointer, patternSize, size uintptr, signal spec.EventHandle, waits []spec.EventHandle) error {
	isPowerOfTwo := patternSize != 0 && patternSize&(patternSize-1) == 0
	switch {
	case !isPowerOfTwo || patternSize > l.context.device.maxFillPattern() || size > maxTransfer:
		return errSize
	case size == 0:
		return l.AppendBarrier(signal, waits)
	}
	own := bytes.Clone(unsafe.Slice((*byte)(pattern), patternSize))
	write := func(e *engine) error { return e.backend.Fill(dst, int(size), own) }
	return l.append(operation{dst: dst, write: write, filled: int(size)}, signal, waits)
}

// AppendMemoryPrefetch is zeCommandListAppendMemoryPrefetch. It is a hint, which the driver doesn't act on.
func (l *CommandList) AppendMemoryPrefetch(_, _ uintptr) error { return nil }

// AppendMemAdvise is zeCommandListAppendMemAdvise, which is a hint too.
func (l *CommandList) AppendMemAdvise(d *Device, _, _ uintptr, _ spec.MemoryAdvice) error {
	return l.context.checkDevice(d)
}

// AppendMemoryCopyWithParameters is zeCommandListAppendMemoryCopyWithParameters.
func (l *CommandList) AppendMemoryCopyWithParameters(dst, src, size, next uintptr, signal spec.EventHandle, waits []spec.EventHandle) error {
	if err := CheckDescriptor(next); err != nil {
		return err
	}
	return l.AppendMemoryCopy(dst, src, size, signal, waits)
}

// AppendMemoryFillWithParameters is zeCommandListAppendMemoryFillWithParameters.
func (l *CommandList) AppendMemoryFillWithParameters(dst uintptr, pattern unsafe.Pointer, patternSize, size, next uintptr,
	signal spec.EventHandle, waits []spec.EventHandle,
) error {
	if err := CheckDescriptor(next); err != nil {
		return err
	}
	return l.AppendMemoryFill(dst, pattern, patternSize, size, signal, waits)
}
