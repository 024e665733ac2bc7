package backendtest

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// intImage describes an image whose texel is one int32. depth is also an array's number of layers.
func intImage(imageType spec.ImageType, width uint64, height, depth uint32) *spec.ImageDesc {
	format := spec.ImageFormat{
		Layout: spec.ImageFormatLayout32, Type: spec.ImageFormatTypeSint,
		X: spec.ImageFormatSwizzleR, Y: spec.ImageFormatSwizzle0, Z: spec.ImageFormatSwizzle0, W: spec.ImageFormatSwizzle1,
	}
	return &spec.ImageDesc{
		Stype: spec.StructureTypeImageDesc, Flags: spec.ImageFlagKernelWrite, Type: imageType, Format: format,
		Width: width, Height: height, Depth: depth, Arraylevels: depth,
	}
}

func (f *fixture) tryImage(desc *spec.ImageDesc) spec.Result {
	return f.ze.ImageCreate(f.context, f.device, desc, new(spec.ImageHandle))
}

func (f *fixture) image(desc *spec.ImageDesc, texels []int32) spec.ImageHandle {
	f.Helper()
	image := create(f, f.ze.ImageDestroy, func(out *spec.ImageHandle) spec.Result { return f.ze.ImageCreate(f.context, f.device, desc, out) })
	f.must(f.ze.CommandListAppendImageCopyFromMemory(f.synchronousList(), image, pinned(f, texels), nil, 0, nil))
	return image
}

func (f *fixture) expectTexels(image spec.ImageHandle, region *spec.ImageRegion, want ...int32) {
	f.Helper()
	got := f.upload(make([]int32, len(want))...)
	f.must(f.ze.CommandListAppendImageCopyToMemory(f.synchronousList(), got, image, region, 0, nil))
	f.expect(got, want...)
}

func (f *fixture) imageFilters(desc *spec.ImageDesc) spec.ImageSamplerFilterFlags {
	p := spec.ImageProperties{Stype: spec.StructureTypeImageProperties, SamplerFilterFlags: 0xff}
	f.must(f.ze.ImageGetProperties(f.device, desc, &p))
	return p.SamplerFilterFlags
}

func (f *fixture) imageLimits() spec.DeviceImageProperties {
	p := spec.DeviceImageProperties{Stype: spec.StructureTypeDeviceImageProperties, MaxImageDims2D: 1, MaxSamplers: 1}
	f.must(f.ze.DeviceGetImageProperties(f.device, &p))
	return p
}

// withImages makes a case that any other device passes by refusing images.
func withImages(run func(*fixture)) func(*fixture) {
	return func(f *fixture) {
		if f.target.isCPUDevice {
			run(f)
			return
		}
		f.want(f.tryImage(intImage(spec.ImageType2d, 1, 1, 0)), spec.ResultErrorUnsupportedFeature, "no images")
	}
}

var imageTests = []test{
	{"a device with no images says so, and takes no image or sampler", func(f *fixture) {
		limits := f.imageLimits()
		equal(f, "whether it has images", limits != spec.DeviceImageProperties{Stype: limits.Stype}, f.target.isCPUDevice)
		if f.target.isCPUDevice {
			return
		}
		equal(f, "the filters", f.imageFilters(intImage(spec.ImageType2d, 1, 1, 0)), 0)
		sampler := &spec.SamplerDesc{Stype: spec.StructureTypeSamplerDesc}
		f.want(f.ze.SamplerCreate(f.context, f.device, sampler, new(spec.SamplerHandle)), spec.ResultErrorUnsupportedFeature, "no images")
		list, memory := f.synchronousList(), f.upload(0)
		for _, result := range []spec.Result{
			f.ze.SamplerDestroy(0),
			f.ze.ImageDestroy(0),
			f.ze.ImageGetMemoryPropertiesExp(0, &spec.ImageMemoryPropertiesExp{}),
			f.ze.ImageGetAllocPropertiesExt(f.context, 0, &spec.ImageAllocationExtProperties{}),
			f.ze.ContextMakeImageResident(f.context, f.device, 0),
			f.ze.ContextEvictImage(f.context, f.device, 0),
			f.ze.CommandListAppendImageCopy(list, 0, 0, 0, nil),
			f.ze.CommandListAppendImageCopyRegion(list, 0, 0, nil, nil, 0, nil),
			f.ze.CommandListAppendImageCopyToMemory(list, memory, 0, nil, 0, nil),
			f.ze.CommandListAppendImageCopyFromMemory(list, 0, memory, nil, 0, nil),
			f.ze.CommandListAppendImageCopyToMemoryExt(list, memory, 0, nil, 0, 0, 0, nil),
			f.ze.CommandListAppendImageCopyFromMemoryExt(list, 0, memory, nil, 0, 0, 0, nil),
		} {
			f.want(result, spec.ResultErrorInvalidNullHandle)
		}
	}},
	{"an image's size and format are honoured or refused", withImages(func(f *fixture) {
		limits := f.imageLimits()
		f.want(f.tryImage(intImage(spec.ImageType2d, 4, 0, 0)), spec.ResultErrorUnsupportedSize, "0 texels long")
		f.want(f.tryImage(intImage(spec.ImageType2d, uint64(limits.MaxImageDims2D)+1, 1, 0)), spec.ResultErrorUnsupportedSize)
		f.want(f.tryImage(intImage(spec.ImageTypeBuffer, 6, 0, 0)), spec.ResultErrorUnsupportedSize, "in bytes")
		side := limits.MaxImageDims3D
		f.want(f.tryImage(intImage(spec.ImageType3d, uint64(side), side, side)), spec.ResultErrorOutOfDeviceMemory)
		f.want(f.tryImage(intImage(6, 1, 1, 1)), spec.ResultErrorInvalidEnumeration)

		desc := intImage(spec.ImageType2d, 1, 1, 0)
		equal(f, "the filters of integers", f.imageFilters(desc), spec.ImageSamplerFilterFlagPoint)
		desc.Format.Type = spec.ImageFormatTypeFloat
		equal(f, "the filters of floats", f.imageFilters(desc), spec.ImageSamplerFilterFlagPoint|spec.ImageSamplerFilterFlagLinear)
		desc.Format.Layout = spec.ImageFormatLayout8
		f.want(f.tryImage(desc), spec.ResultErrorUnsupportedImageFormat, "no floats of 8 bits")
		desc.Format.Layout = spec.ImageFormatLayoutNv12
		f.want(f.tryImage(desc), spec.ResultErrorUnsupportedImageFormat, "media")
		equal(f, "the filters of a media format", f.imageFilters(desc), 0)
	})},
	{"an image has pitches and an id, and can be made resident", withImages(func(f *fixture) {
		var ids []uint64
		for range 2 {
			image := f.image(intImage(spec.ImageType3d, 4, 3, 2), counting(24))
			memory := spec.ImageMemoryPropertiesExp{Stype: spec.StructureTypeImageMemoryExpProperties}
			f.must(f.ze.ImageGetMemoryPropertiesExp(image, &memory))
			equal(f, "its size and pitches", [3]uint64{memory.Size, memory.RowPitch, memory.SlicePitch}, [3]uint64{96, 16, 48})
			allocation := spec.ImageAllocationExtProperties{Stype: spec.StructureTypeImageAllocationExtProperties}
			f.must(f.ze.ImageGetAllocPropertiesExt(f.context, image, &allocation))
			equal(f, "whether its id was seen before", slices.Contains(ids, allocation.Id), false)
			ids = append(ids, allocation.Id)
			f.must(f.ze.ContextMakeImageResident(f.context, f.device, image))
			f.must(f.ze.ContextEvictImage(f.context, f.device, image))
		}
	})},
	{"a copy between an image and memory follows regions and pitches", withImages(func(f *fixture) {
		list := f.synchronousList()
		image := f.image(intImage(spec.ImageType3d, 4, 3, 2), counting(24))
		region := &spec.ImageRegion{OriginX: 1, OriginY: 1, Width: 2, Height: 2, Depth: 2}
		f.expectTexels(image, region, 5, 6, 9, 10, 17, 18, 21, 22)

		memory := f.upload(make([]int32, 13)...)
		f.must(f.ze.CommandListAppendImageCopyToMemoryExt(list, memory, image, region, 12, 28, 0, nil))
		f.expect(memory, 5, 6, 0, 9, 10, 0, 0, 17, 18, 0, 21, 22, 0)
		corner := &spec.ImageRegion{Width: 1, Height: 2, Depth: 2}
		f.must(f.ze.CommandListAppendImageCopyFromMemoryExt(list, image, memory, corner, 12, 28, 0, nil))
		f.expectTexels(image, &spec.ImageRegion{Width: 1, Height: 3, Depth: 2}, 5, 9, 8, 17, 21, 20)

		f.want(f.ze.CommandListAppendImageCopyToMemoryExt(list, memory, image, region, 4, 0, 0, nil), spec.ResultErrorInvalidArgument, "row pitch")
		f.want(f.ze.CommandListAppendImageCopyToMemoryExt(list, memory, image, region, 8, 8, 0, nil), spec.ResultErrorInvalidArgument, "slice pitch")
		region.OriginX = 1<<32 - 1
		f.want(f.ze.CommandListAppendImageCopyFromMemory(list, image, memory, region, 0, nil), spec.ResultErrorInvalidArgument, "outside the image")

		layers := f.image(intImage(spec.ImageType1darray, 2, 0, 3), counting(6))
		f.expectTexels(layers, &spec.ImageRegion{OriginX: 1, OriginY: 1, Width: 1, Height: 2, Depth: 1}, 3, 5)
		f.expectTexels(layers, &spec.ImageRegion{OriginX: 1, OriginZ: 1, Width: 1, Height: 1, Depth: 2}, 3, 5)
		f.expectTexels(f.image(intImage(spec.ImageTypeBuffer, 12, 0, 0), counting(3)), nil, 0, 1, 2)
	})},
	{"a copy between images needs regions that are alike and apart", withImages(func(f *fixture) {
		list := f.synchronousList()
		desc := intImage(spec.ImageType2d, 3, 2, 0)
		src, dst := f.image(desc, counting(6)), f.image(desc, make([]int32, 6))
		f.must(f.ze.CommandListAppendImageCopy(list, dst, src, 0, nil))
		left, right := &spec.ImageRegion{Width: 1, Height: 2, Depth: 1}, &spec.ImageRegion{OriginX: 2, Width: 1, Height: 2, Depth: 1}
		f.must(f.ze.CommandListAppendImageCopyRegion(list, dst, dst, left, right, 0, nil))
		f.expectTexels(dst, nil, 2, 1, 2, 5, 4, 5)

		f.want(f.ze.CommandListAppendImageCopyRegion(list, dst, dst, left, left, 0, nil), spec.ResultErrorOverlappingRegions)
		f.want(f.ze.CommandListAppendImageCopyRegion(list, dst, src, left, nil, 0, nil), spec.ResultErrorInvalidArgument, "can't be copied")
		desc.Format.Layout = spec.ImageFormatLayout3232
		f.want(f.ze.CommandListAppendImageCopy(list, dst, f.image(desc, counting(12)), 0, nil), spec.ResultErrorInvalidArgument, "texels of 8 bytes")
	})},
	{"a sampler's modes are checked", withImages(func(f *fixture) {
		desc := &spec.SamplerDesc{Stype: spec.StructureTypeSamplerDesc, AddressMode: spec.SamplerAddressModeMirror}
		sampler := get(f, func(out *spec.SamplerHandle) spec.Result { return f.ze.SamplerCreate(f.context, f.device, desc, out) })
		f.must(f.ze.SamplerDestroy(sampler))
		f.want(f.ze.SamplerDestroy(sampler), spec.ResultErrorInvalidNullHandle)
		desc.AddressMode++
		f.want(f.ze.SamplerCreate(f.context, f.device, desc, &sampler), spec.ResultErrorInvalidEnumeration)
	})},
}
