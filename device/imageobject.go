package device

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// ImageObject is a texture that kernels read and write, or a region of one. It is a small value, like Memory.
// On the host, its texels lie row by row and then slice by slice, with no padding.
type ImageObject struct {
	whole        *imageObject
	origin, size [3]int
}

// imageObject is what NewImageObject created.
type imageObject struct {
	device *Device
	handle spec.ImageHandle
	desc   ImageDesc
	freed  atomic.Bool
}

// NewImageObject creates an image object. Its texels are undefined.
// On a device that has none, the error matches errors.ErrUnsupported.
func (d *Device) NewImageObject(desc ImageDesc) (ImageObject, error) {
	whole, err := d.newImageObject(desc)
	if err != nil {
		return ImageObject{}, fmt.Errorf("create an image object of %v texels: %w", desc.Size, err)
	}
	return ImageObject{whole: whole, size: desc.Size.extents()}, nil
}

func (d *Device) newImageObject(desc ImageDesc) (*imageObject, error) {
	forDriver, err := desc.forDriver()
	if err != nil {
		return nil, err
	}
	if err := desc.checkMemory(d); err != nil {
		return nil, err
	}
	if err := d.beginCreating(); err != nil {
		return nil, err
	}
	defer d.creating.Done()
	handle, err := d.context.NewImage(forDriver, desc.isSRGB(), desc.Memory.address)
	if errors.Is(err, ErrOutOfResources) {
		d.releaseFreedMemory()
		handle, err = d.context.NewImage(forDriver, desc.isSRGB(), desc.Memory.address)
	}
	switch {
	case errors.Is(err, spec.ResultErrorUnsupportedSize):
		return nil, invalidf("%w", err)
	case err != nil:
		return nil, err
	}
	whole := &imageObject{device: d, handle: handle, desc: desc}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.images[whole] = true
	return whole, nil
}

// ImageAllocator is a *Device or a *plugin.Device.
type ImageAllocator interface {
	NewImageObject(desc ImageDesc) (ImageObject, error)
}

// UploadImage creates an image object that holds a copy of values, which may be channels or whole texels.
func UploadImage[T Plain](d ImageAllocator, desc ImageDesc, values []T) (ImageObject, error) {
	if err := checkPlain[T](); err != nil {
		return ImageObject{}, during("upload", err)
	}
	img, err := d.NewImageObject(desc)
	if err != nil {
		return ImageObject{}, err
	}
	if err := img.whole.device.runAndWait(func(q *Queue) error { return q.WriteImage(img, bytesOf(values)) }); err != nil {
		return ImageObject{}, errors.Join(err, img.Free())
	}
	return img, nil
}

// DownloadImage returns a copy of all of img, as channels or as whole texels. Like Memory.Read, it waits for no queue.
func DownloadImage[T Plain](img ImageObject) ([]T, error) {
	switch err := checkPlain[T](); {
	case err != nil:
		return nil, during("read image", err)
	case img.whole == nil:
		return nil, during("read image", img.checkUsable(nil))
	case img.whole.desc.TexelSize()%sizeOf[T]() != 0:
		return nil, invalidf("read image: a texel of %d bytes is not whole values of %d bytes", img.whole.desc.TexelSize(), sizeOf[T]())
	}
	values := make([]T, img.bytes()/sizeOf[T]())
	if err := img.whole.device.runAndWait(func(q *Queue) error { return q.ReadImage(bytesOf(values), img) }); err != nil {
		return nil, err
	}
	return values, nil
}

// Desc describes the image object. Its Size is that of the region.
func (img ImageObject) Desc() (desc ImageDesc) {
	if img.whole != nil {
		desc = img.whole.desc
		desc.Size = Dim{img.size[0], img.size[1], img.size[2]}
	}
	return desc
}

func (img ImageObject) bytes() int {
	return img.size[0] * img.size[1] * img.size[2] * img.Desc().TexelSize()
}

func (img ImageObject) isWhole() bool {
	return img.whole != nil && img.size == img.whole.desc.Size.extents()
}

// Region returns size texels from x, y and z, for a copy. Like slicing, it panics if they are out of range.
func (img ImageObject) Region(x, y, z int, size Dim) ImageObject {
	region := ImageObject{whole: img.whole, size: size.extents()}
	for d, start := range [3]int{x, y, z} {
		if start < 0 || region.size[d] < 1 || region.size[d] > img.size[d]-start {
			panic(fmt.Sprintf("device: %v texels from %d,%d,%d are outside an image object of %v", size, x, y, z, img.Desc().Size))
		}
		region.origin[d] = img.origin[d] + start
	}
	return region
}

func (img ImageObject) texels() ze.Texels {
	return ze.Texels{Image: img.whole.handle, Region: spec.ImageRegion{
		OriginX: uint32(img.origin[0]), OriginY: uint32(img.origin[1]), OriginZ: uint32(img.origin[2]),
		Width: uint32(img.size[0]), Height: uint32(img.size[1]), Depth: uint32(img.size[2]),
	}}
}

// checkUsable returns an error if img can't be used on d.
func (img ImageObject) checkUsable(d *Device) error {
	switch {
	case img.whole == nil:
		return invalidf("the image object was never created")
	case img.whole.device != d:
		return invalidf("the image object belongs to another device")
	case img.whole.freed.Load():
		return errkind.Errorf(ErrClosed, "the image object was freed")
	}
	return img.whole.desc.checkMemory(d)
}

// Free releases a whole image object. Like Memory.Free, it doesn't block, and work that is already queued may still use it.
func (img ImageObject) Free() error {
	if !img.isWhole() {
		return invalidf("free image object: it is not a whole one")
	}
	if wasFreed := img.whole.freed.Swap(true); wasFreed {
		return errkind.Errorf(ErrClosed, "free image object: it was freed already")
	}
	return img.whole.device.freeAfterQueuedWork(img.whole, img.bytes())
}

// release implements freeable.
func (whole *imageObject) release(d *Device) error {
	if !d.images[whole] { // the device has been closed meanwhile
		return nil
	}
	delete(d.images, whole)
	return during("free image object", d.context.DestroyImage(whole.handle))
}

// releaseImages is part of closing the device. The caller holds d.mu.
func (d *Device) releaseImages() error {
	var errs []error
	leaked := 0
	for whole := range d.images {
		if wasFreed := whole.freed.Swap(true); !wasFreed {
			leaked++
		}
		errs = append(errs, whole.release(d))
	}
	if d.leakCheck && leaked > 0 {
		errs = append(errs, fmt.Errorf("image objects are still allocated, %d in all", leaked))
	}
	return errors.Join(errs...)
}
