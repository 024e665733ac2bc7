package backendtest

import (
	"math"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func (f *fixture) sampler(mode spec.SamplerAddressMode, filter spec.SamplerFilterMode, normalized uint8) spec.SamplerHandle {
	desc := &spec.SamplerDesc{Stype: spec.StructureTypeSamplerDesc, AddressMode: mode, FilterMode: filter, IsNormalized: normalized}
	return create(f, f.ze.SamplerDestroy, func(out *spec.SamplerHandle) spec.Result { return f.ze.SamplerCreate(f.context, f.device, desc, out) })
}

// exchange runs the kernel of testdata/texels.cl. It returns what that reads at x, and has it write written.
func (f *fixture) exchange(module spec.ModuleHandle, from, to spec.ImageHandle, sampler spec.SamplerHandle, x float32, written [4]float32) [4]float32 {
	f.Helper()
	memory := f.alloc(spec.MemoryTypeHost, 32)
	values := view[[4]float32](memory, 2)
	values[1] = written
	kernel := f.kernelOf(module, "exchange", memory)
	setArg(f, kernel, 1, from)
	setArg(f, kernel, 2, sampler)
	setArg(f, kernel, 3, x)
	setArg(f, kernel, 4, to)
	f.launch(kernel, 1)
	return values[0]
}

// lineOf describes a one-dimensional image whose components are in their usual order.
func lineOf(layout spec.ImageFormatLayout, formatType spec.ImageFormatType, width uint64) *spec.ImageDesc {
	desc := intImage(spec.ImageType1d, width, 0, 0)
	desc.Format = spec.ImageFormat{Layout: layout, Type: formatType, Y: spec.ImageFormatSwizzleG, Z: spec.ImageFormatSwizzleB, W: spec.ImageFormatSwizzleA}
	return desc
}

var imageKernelTests = []test{
	{"a kernel samples an image in each addressing mode", withImages(func(f *fixture) {
		module := f.module(f.source("texels"))
		desc := lineOf(spec.ImageFormatLayout32, spec.ImageFormatTypeFloat, 4)
		var texels []int32
		for _, x := range []float32{10, 20, 30, 40} {
			texels = append(texels, int32(math.Float32bits(x)))
		}
		from, to := f.image(desc, texels), f.image(desc, texels)
		for mode, want := range map[spec.SamplerAddressMode]float32{
			spec.SamplerAddressModeRepeat: 20, spec.SamplerAddressModeMirror: 30, spec.SamplerAddressModeClamp: 40, spec.SamplerAddressModeClampToBorder: 0,
		} {
			for normalized, x := range []float32{5.5, 5.5 / 4} {
				got := f.exchange(module, from, to, f.sampler(mode, spec.SamplerFilterModeNearest, uint8(normalized)), x, [4]float32{})
				equal(f, "the sixth texel of four", got, [4]float32{want, 0, 0, 1})
			}
		}
		got := f.exchange(module, from, to, f.sampler(spec.SamplerAddressModeNone, spec.SamplerFilterModeLinear, 0), 1.75, [4]float32{})
		equal(f, "the filtered value", got[0], 22.5)
	})},
	{"a kernel reads and writes packed and swizzled texels", withImages(func(f *fixture) {
		module := f.module(f.source("texels"))
		sampler := f.sampler(spec.SamplerAddressModeClamp, spec.SamplerFilterModeNearest, 0)
		const unorm = spec.ImageFormatTypeUnorm
		swizzled := lineOf(spec.ImageFormatLayout8888, unorm, 1)
		swizzled.Format.X, swizzled.Format.Y, swizzled.Format.W = spec.ImageFormatSwizzleA, spec.ImageFormatSwizzle1, spec.ImageFormatSwizzleR
		for _, c := range []struct {
			desc     *spec.ImageDesc
			bits     uint32
			channels [4]float32
		}{
			{lineOf(spec.ImageFormatLayout565, unorm, 1), 31<<11 | 21<<5, [4]float32{1, 1.0 / 3, 0, 1}},
			{lineOf(spec.ImageFormatLayout5551, unorm, 1), 1<<15 | 31<<10 | 1, [4]float32{1, 0, 1.0 / 31, 1}},
			{lineOf(spec.ImageFormatLayout4444, unorm, 1), 0x3f50, [4]float32{1, 1.0 / 3, 0, 0.2}},
			{lineOf(spec.ImageFormatLayout1010102, unorm, 1), 2<<30 | 341<<10 | 1023, [4]float32{1, 1.0 / 3, 0, 2.0 / 3}},
			{lineOf(spec.ImageFormatLayout1010102, spec.ImageFormatTypeSnorm, 1), 3<<30 | 511<<20 | 513, [4]float32{-1, 0, 1, -1}},
			{lineOf(spec.ImageFormatLayout111110, spec.ImageFormatTypeFloat, 1), (14<<5|16)<<22 | 1<<11 | 16<<6 | 1, [4]float32{2 + 1.0/32, 0x1p-20, 0.75, 1}},
			{lineOf(spec.ImageFormatLayout32, unorm, 1), 3 << 30, [4]float32{0.75, 0, 0, 1}},
			{lineOf(spec.ImageFormatLayout32, spec.ImageFormatTypeSnorm, 1), 3 << 30, [4]float32{-0.5, 0, 0, 1}},
			{swizzled, 0x33550000 | 0xff, [4]float32{0.2, 1, 1.0 / 3, 1}},
		} {
			from, to := f.image(c.desc, []int32{int32(c.bits)}), f.image(c.desc, []int32{-1})
			equal(f, "the texel", f.exchange(module, from, to, sampler, 0, c.channels), c.channels)
			f.expectTexels(to, nil, int32(c.bits))
		}
	})},
	{"a buffer image can be a view of memory", withImages(func(f *fixture) {
		memory := f.upload(1, 2, 3, 4, 5, 6)
		view := []spec.ImagePitchedExpDesc{{Stype: spec.StructureTypePitchedImageExpDesc, Ptr: memory + 4}}
		desc := lineOf(spec.ImageFormatLayout3232, spec.ImageFormatTypeSint, 3)
		desc.PNext = pinned(f, view)
		f.want(f.tryImage(desc), spec.ResultErrorUnsupportedFeature, "only a buffer image")
		desc.Type = spec.ImageTypeBuffer
		f.want(f.tryImage(desc), spec.ResultErrorInvalidArgument, "not in one allocation")
		desc.Width = 2
		image := create(f, f.ze.ImageDestroy, func(out *spec.ImageHandle) spec.Result { return f.ze.ImageCreate(f.context, f.device, desc, out) })
		f.launch(f.kernelOf(f.module(f.source("texels")), "swap_channels", uintptr(image)), 2)
		f.expect(memory, 1, 3, 2, 5, 4, 6)
		view[0].Ptr++
		f.want(f.tryImage(desc), spec.ResultErrorUnsupportedAlignment)
	})},
	{"an image or a sampler parameter takes only its own kind of handle", withImages(func(f *fixture) {
		kernel := f.kernelOf(f.module(f.source("texels")), "exchange")
		plane := f.image(intImage(spec.ImageType2d, 1, 1, 0), []int32{0})
		sampler := f.sampler(spec.SamplerAddressModeNone, spec.SamplerFilterModeNearest, 0)
		set := func(index uint32, size, handle uintptr) spec.Result {
			return f.ze.KernelSetArgumentValue(kernel, index, size, unsafe.Pointer(&handle))
		}
		f.want(set(1, 8, uintptr(plane)), spec.ResultErrorInvalidArgument, "the parameter is an image1d_t, and the image is an image2d_t")
		f.want(set(1, 8, uintptr(sampler)), spec.ResultErrorInvalidArgument, "not the handle of an image")
		f.want(set(2, 8, uintptr(plane)), spec.ResultErrorInvalidArgument, "not the handle of a sampler")
		f.want(set(2, 4, uintptr(sampler)), spec.ResultErrorInvalidKernelArgumentSize)
	})},
}
