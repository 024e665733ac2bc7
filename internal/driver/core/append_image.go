package core

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// texelBox is one side of a copy of texels.
type texelBox struct {
	start                uintptr
	rowPitch, slicePitch uintptr
	origin, size         [3]uint32 // in texels
	rowSize              uintptr   // in bytes
}

// box returns a region of the image, or all of it if that is nil.
func (i *Image) box(l *CommandList, r *spec.ImageRegion) (texelBox, error) {
	if i.memory.context.device.backend != l.context.device.backend {
		return texelBox{}, Because(errArgument, errors.New("the image is of another device than the list"))
	}
	whole := i.descriptor.Size
	b := texelBox{rowPitch: i.rowPitch(), slicePitch: i.slicePitch(), size: whole}
	if r != nil {
		// Clients leave the size of an unused dimension as zero.
		b.origin = [3]uint32{r.OriginX, r.OriginY, r.OriginZ}
		b.size = [3]uint32{r.Width, max(r.Height, 1), max(r.Depth, 1)}
	}
	if i.imageType == spec.ImageType1darray && b.origin[1] == 0 && b.size[1] == 1 { // the layers may be along z too
		whole = [3]uint32{whole[0], 1, whole[1]}
		b.slicePitch = b.rowPitch
	}
	for d := range whole {
		if uint64(b.origin[d])+uint64(b.size[d]) > uint64(whole[d]) {
			return b, Because(errArgument, fmt.Errorf("a region of %v texels at %v is outside the image of %v", b.size, b.origin, i.descriptor.Size))
		}
	}
	texelSize := uintptr(i.descriptor.TexelSize)
	b.rowSize = uintptr(b.size[0]) * texelSize
	b.start = uintptr(i.descriptor.Texels) + uintptr(b.origin[0])*texelSize
	b.start = b.row(b.origin[1], b.origin[2])
	return b, nil
}

func (b texelBox) row(y, z uint32) uintptr {
	return b.start + uintptr(y)*b.rowPitch + uintptr(z)*b.slicePitch
}

// inMemory returns a box of the same size at an address. A pitch of zero leaves no gaps.
func (b texelBox) inMemory(address uintptr, rowPitch, slicePitch uint32) (texelBox, error) {
	b.start = address
	b.rowPitch = cmp.Or(uintptr(rowPitch), b.rowSize)
	sliceSize := b.rowPitch * uintptr(b.size[1])
	b.slicePitch = cmp.Or(uintptr(slicePitch), sliceSize)
	switch {
	case b.size[1] > 1 && b.rowPitch < b.rowSize:
		return b, Because(errArgument, fmt.Errorf("a row pitch of %d bytes is less than a row of %d", b.rowPitch, b.rowSize))
	case b.size[2] > 1 && b.slicePitch < sliceSize:
		return b, Because(errArgument, fmt.Errorf("a slice pitch of %d bytes is less than a slice of %d", b.slicePitch, sliceSize))
	}
	return b, nil
}

func (b texelBox) isContiguous() bool {
	return (b.size[1] == 1 || b.rowPitch == b.rowSize) && (b.size[2] == 1 || b.slicePitch == b.rowSize*uintptr(b.size[1]))
}

// overlaps is for two boxes of one size in one image.
func (b texelBox) overlaps(other texelBox) bool {
	for d, size := range b.size {
		if max(b.origin[d], other.origin[d])-min(b.origin[d], other.origin[d]) >= size {
			return false
		}
	}
	return true
}

func (l *CommandList) appendTexels(to, from texelBox, signal spec.EventHandle, waits []spec.EventHandle) error {
	height, depth := from.size[1], from.size[2]
	if from.rowSize == 0 || to.isContiguous() && from.isContiguous() {
		return l.append(operation{dst: to.start, src: from.start, size: int(from.rowSize) * int(height) * int(depth)}, signal, waits)
	}
	write := func(e *engine) error {
		for z := range depth {
			for y := range height {
				if err := e.backend.Copy(to.row(y, z), from.row(y, z), int(from.rowSize)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return l.append(operation{dst: to.start, src: from.start, write: write}, signal, waits)
}

// AppendImageCopy is zeCommandListAppendImageCopy.
func (l *CommandList) AppendImageCopy(dst, src *Image, signal spec.EventHandle, waits []spec.EventHandle) error {
	return l.AppendImageCopyRegion(dst, src, nil, nil, signal, waits)
}

// AppendImageCopyRegion is zeCommandListAppendImageCopyRegion. It copies bytes, and converts nothing.
func (l *CommandList) AppendImageCopyRegion(dst, src *Image, dstRegion, srcRegion *spec.ImageRegion, signal spec.EventHandle, waits []spec.EventHandle) error {
	to, dstErr := dst.box(l, dstRegion)
	from, srcErr := src.box(l, srcRegion)
	switch {
	case dstErr != nil || srcErr != nil:
		return cmp.Or(dstErr, srcErr)
	case dst.descriptor.TexelSize != src.descriptor.TexelSize:
		return Because(errArgument, fmt.Errorf("texels of %d bytes can't be copied to texels of %d", src.descriptor.TexelSize, dst.descriptor.TexelSize))
	case to.size != from.size:
		return Because(errArgument, fmt.Errorf("%v texels can't be copied to %v", from.size, to.size))
	case dst == src && to.overlaps(from):
		return spec.ResultErrorOverlappingRegions
	}
	return l.appendTexels(to, from, signal, waits)
}

// AppendImageCopyToMemory is zeCommandListAppendImageCopyToMemory.
func (l *CommandList) AppendImageCopyToMemory(dst uintptr, src *Image, r *spec.ImageRegion, signal spec.EventHandle, waits []spec.EventHandle) error {
	return l.AppendImageCopyToMemoryExt(dst, src, r, 0, 0, signal, waits)
}

// AppendImageCopyToMemoryExt is zeCommandListAppendImageCopyToMemoryExt.
func (l *CommandList) AppendImageCopyToMemoryExt(
	dst uintptr, src *Image, r *spec.ImageRegion, rowPitch, slicePitch uint32, signal spec.EventHandle, waits []spec.EventHandle,
) error {
	from, err := src.box(l, r)
	if err != nil {
		return err
	}
	to, err := from.inMemory(dst, rowPitch, slicePitch)
	if err != nil {
		return err
	}
	return l.appendTexels(to, from, signal, waits)
}

// AppendImageCopyFromMemory is zeCommandListAppendImageCopyFromMemory.
func (l *CommandList) AppendImageCopyFromMemory(dst *Image, src uintptr, r *spec.ImageRegion, signal spec.EventHandle, waits []spec.EventHandle) error {
	return l.AppendImageCopyFromMemoryExt(dst, src, r, 0, 0, signal, waits)
}

// AppendImageCopyFromMemoryExt is zeCommandListAppendImageCopyFromMemoryExt.
func (l *CommandList) AppendImageCopyFromMemoryExt(
	dst *Image, src uintptr, r *spec.ImageRegion, rowPitch, slicePitch uint32, signal spec.EventHandle, waits []spec.EventHandle,
) error {
	to, err := dst.box(l, r)
	if err != nil {
		return err
	}
	from, err := to.inMemory(src, rowPitch, slicePitch)
	if err != nil {
		return err
	}
	return l.appendTexels(to, from, signal, waits)
}
