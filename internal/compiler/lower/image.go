package lower

// Image objects have the form that package imageobject describes. A kernel doesn't know an image's format
// until it runs, so a read or a write is a call of a function that works from the image's descriptor.
// A module gets one such function for each kind of access that it makes:
//
//	image.go          the instructions, and the functions that they call
//	image_import.go   the built-in functions that compilers leave as imports
//	image_sample.go   from coordinates and a sampler to texels
//	image_texel.go    from a texel's bytes to four channels, and back
//
// Those functions branch only on the descriptor and the sampler, which all of a batch's work-items
// usually share. So they vectorize well.

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/imageobject"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// imageCode is what a module has been given for its images.
type imageCode struct {
	funcs map[imageAccess]*ir.Func
	sRGB  *ir.Value // see sRGBTables
}

// imageAccess is a kind of read or write.
type imageAccess struct {
	writes      bool
	axes        int // 1 to 3, not counting an array's layer
	arrayed     bool
	coordinates ir.Type // I32 or F32
	channels    ir.Type // I32 or F32
	// sampler is the constant for which the function is specialised, unless anySampler is set.
	sampler    imageobject.Sampler
	anySampler bool
}

func images() map[spirv.Op]handler {
	field := func(offset uintptr) handler {
		return func(f *function, in *spirv.Inst) []*ir.Value { return one(f.described(f.pointer(in.ID(0)), offset)) }
	}
	return map[spirv.Op]handler{
		spirv.OpSampledImage: construct,
		spirv.OpImage: func(f *function, in *spirv.Inst) []*ir.Value {
			image, _, _ := f.sampledImage(in.ID(0))
			return one(image)
		},
		spirv.OpImageSampleExplicitLod: func(f *function, in *spirv.Inst) []*ir.Value {
			image, sampler, t := f.sampledImage(in.ID(0))
			checkImageOperands(in.Word(2))
			return f.readImage(t, image, sampler, f.value(in.ID(1)), typesOf(f.typeNamed(in.Type)))
		},
		spirv.OpImageRead: readWithoutSampler, spirv.OpImageFetch: readWithoutSampler,
		spirv.OpImageWrite: func(f *function, in *spirv.Inst) []*ir.Value {
			checkImageOperands(in.Word(3))
			f.writeImage(f.typeOf(in.ID(0)), f.pointer(in.ID(0)), f.value(in.ID(1)), f.value(in.ID(2)))
			return nil
		},
		spirv.OpImageQuerySize: imageSize, spirv.OpImageQuerySizeLod: imageSize,
		spirv.OpImageQueryFormat: field(unsafe.Offsetof(descriptor.DataType)),
		spirv.OpImageQueryOrder:  field(unsafe.Offsetof(descriptor.Order)),
		spirv.OpImageQueryLevels: func(*function, *spirv.Inst) []*ir.Value { return one(ir.Bits(ir.I32, 1)) },
	}
}

// These exist only for the offsets of their fields.
var (
	descriptor imageobject.Descriptor
	channel    imageobject.Channel
)

// described loads a field of a descriptor, or of one of its channels.
func (f *function) described(p *ir.Value, offset uintptr) *ir.Value {
	return f.describedAs(ir.I32, p, offset)
}

func (f *function) describedAs(t ir.Type, p *ir.Value, offset uintptr) *ir.Value {
	v := f.Emit(ir.Load, t, f.Offset(p, uint64(offset)))
	v.Unshared = f.out.Checked // only the driver writes it, so it needs no check
	return v
}

func (f *function) imageExtent(image *ir.Value, axis int) *ir.Value {
	return f.described(image, unsafe.Offsetof(descriptor.Size)+4*uintptr(axis))
}

func constantSampler(in *spirv.Inst) *ir.Value {
	s := imageobject.Sampler(in.Word(0))
	if s > imageobject.MirroredRepeat || in.Word(1) > 1 || in.Word(2) > 1 {
		refuse("the sampler %%%d has a mode that SPIR-V doesn't define", in.Result)
	}
	s |= imageobject.Normalized * imageobject.Sampler(in.Word(1))
	s |= imageobject.Linear * imageobject.Sampler(in.Word(2))
	return ir.Bits(ir.I64, uint64(s))
}

func (f *function) sampledImage(id spirv.ID) (image, sampler *ir.Value, t *spirv.Type) {
	t = f.typeOf(id)
	if t.Def.Op != spirv.OpTypeSampledImage {
		refuse("%%%d is not a sampled image", id)
	}
	parts := f.value(id)
	return parts[0], parts[1], t.Member(0).Type
}

// accessTo starts the description of an access to an image of type t.
func accessTo(t *spirv.Type) imageAccess {
	if t.Kind != spirv.Image {
		refuse("an %v stands where an image is expected", t.Def.Op)
	}
	image := t.Image()
	axes := map[spirv.Dim]int{spirv.Dim1D: 1, spirv.DimBuffer: 1, spirv.Dim2D: 2, spirv.Dim3D: 3}[image.Dim]
	if axes == 0 || axes == 3 && image.Arrayed {
		refuse("this kind of image is not supported by {device}")
	}
	return imageAccess{axes: axes, arrayed: image.Arrayed}
}

// dimensions counts an array's layer too.
func (a imageAccess) dimensions() int {
	if a.arrayed {
		return a.axes + 1
	}
	return a.axes
}

func imageSize(f *function, in *spirv.Inst) (size []*ir.Value) {
	dimensions := accessTo(f.typeOf(in.ID(0))).dimensions()
	for axis := range typesOf(f.typeNamed(in.Type)) {
		if axis < dimensions {
			size = append(size, f.imageExtent(f.pointer(in.ID(0)), axis))
		} else { // the last lane of get_image_dim for a 3-D image
			size = append(size, ir.Bits(ir.I32, 0))
		}
	}
	return size
}

// checkImageOperands takes the mask of an instruction's optional operands. An image has
// one level of detail, so the choice of level doesn't matter.
func checkImageOperands(mask uint32) {
	const bias, lod, grad, volatile, signExtend, zeroExtend, nontemporal = 1, 2, 4, 0x800, 0x1000, 0x2000, 0x4000
	if rest := mask &^ (bias | lod | grad | volatile | signExtend | zeroExtend | nontemporal); rest != 0 {
		refuse("the image operands %#x are not supported by {device}", rest)
	}
}

// coordinates returns those that the access needs, and sets their type in it.
func (f *function) coordinates(a *imageAccess, given []*ir.Value) []*ir.Value {
	if len(given) < a.dimensions() {
		refuse("the image needs %d coordinates, and there are %d", a.dimensions(), len(given))
	}
	a.coordinates = ir.I32
	if given[0].Type.IsFloat() {
		a.coordinates = ir.F32
	}
	return each(given[:a.dimensions()], func(x *ir.Value) *ir.Value {
		if a.coordinates == ir.F32 {
			return f.Emit(ir.FConvert, ir.F32, x)
		}
		return f.saturate(f.asInt(x), true, ir.I32, true)
	})
}

// channelType returns the type in which the functions take or give channels of type t.
func channelType(t ir.Type) ir.Type {
	switch t {
	case ir.F16, ir.F32:
		return ir.F32
	case ir.I32:
		return t
	}
	refuse("channels of type %v are not supported by {device}", t)
	return ir.Void
}

// noSampler returns the sampler that a read without one behaves as if it had.
func noSampler() *ir.Value { return ir.Bits(ir.I64, uint64(imageobject.AddressNone)) }

func readWithoutSampler(f *function, in *spirv.Inst) []*ir.Value {
	checkImageOperands(in.Word(2))
	return f.readImage(f.typeOf(in.ID(0)), f.pointer(in.ID(0)), noSampler(), f.value(in.ID(1)), typesOf(f.typeNamed(in.Type)))
}

// readImage reads an image of type t, and returns as many channels as results has types.
func (f *function) readImage(t *spirv.Type, image, sampler *ir.Value, at []*ir.Value, results []ir.Type) []*ir.Value {
	a := accessTo(t)
	if len(results) == 0 || len(results) > 4 {
		refuse("a texel can't have %d channels", len(results))
	}
	a.channels = channelType(results[0])
	a.anySampler = sampler.Op != ir.Const
	if !a.anySampler {
		a.sampler = imageobject.Sampler(sampler.Imm)
	}
	args := append([]*ir.Value{image, sampler}, f.coordinates(&a, at)...)
	return each(f.accessImage(a, args)[:len(results)], func(x *ir.Value) *ir.Value {
		if a.channels == ir.F32 {
			return f.Emit(ir.FConvert, results[0], x)
		}
		return x
	})
}

func (f *function) writeImage(t *spirv.Type, image *ir.Value, at, given []*ir.Value) {
	a := accessTo(t)
	a.writes = true
	if len(given) == 0 || len(given) > 4 {
		refuse("a texel can't have %d channels", len(given))
	}
	a.channels = channelType(given[0].Type)
	texel := zeros([]ir.Type{a.channels, a.channels, a.channels, a.channels})
	for i, x := range given {
		texel[i] = f.as(a.channels, f.extendHalf(x))
	}
	args := append(one(image), f.coordinates(&a, at)...)
	needInt(a.coordinates)
	f.accessImage(a, append(args, texel...))
}

// accessImage calls the function for an access. One that reads takes the image, the sampler and the
// coordinates, and returns four channels. One that writes takes the image, the coordinates and four channels.
func (f *function) accessImage(a imageAccess, args []*ir.Value) []*ir.Value {
	if f.images.funcs == nil {
		f.images.funcs = map[imageAccess]*ir.Func{}
	}
	if f.images.funcs[a] == nil {
		f.images.funcs[a] = f.defineAccess(a, typesOfValues(args))
	}
	callee := f.images.funcs[a]
	return f.Call(&ir.Value{Op: ir.Call, Func: callee, Args: args, Results: callee.Results})
}

func (m *module) defineAccess(a imageAccess, params []ir.Type) *ir.Func {
	out := m.out.AddFunc(&ir.Func{Name: `"read_image"`, Supplied: true})
	entry := out.NewBlock()
	for _, t := range params {
		entry.AddParam(t)
	}
	f, args := m.newFunction(out), entry.Params
	f.checkChannelType(a, args[0])
	var results []*ir.Value
	switch {
	case a.writes:
		out.Name = `"write_image"`
		f.writeAt(args[0], args[1:][:a.dimensions()], args[1+a.dimensions():])
	case a.anySampler:
		results = f.sample(a, args[0], args[1], args[2:])
	default:
		results = f.sample(a, args[0], ir.Bits(ir.I64, uint64(a.sampler)), args[2:])
	}
	out.Results = typesOfValues(results)
	f.Block.Exit = ir.Exit{Kind: ir.Return, Args: results}
	return out
}

// checkThat is for a build with checks, in which it fails the launch unless a condition holds. text is a C format.
func (f *function) checkThat(condition *ir.Value, text string, args ...*ir.Value) {
	if !f.out.Checked || condition.Is(1) {
		return
	}
	holds, fails := f.Func.NewBlock(), f.Func.NewBlock()
	fails.Exit = ir.Exit{Kind: ir.Trap, Text: text, Args: args}
	f.Block.Exit = ir.BranchTo(condition, holds, fails)
	f.Block = holds
}

func (f *function) checkChannelType(a imageAccess, image *ir.Value) {
	if !f.out.Checked {
		return
	}
	holdsIntegers := f.DoImm(ir.ULe, f.described(image, unsafe.Offsetof(descriptor.Encoding)), uint64(imageobject.Signed))
	if a.channels == ir.I32 {
		f.checkThat(holdsIntegers, "wrong type of channel: the image is read or written as integers, and its format is normalised or floating-point")
	} else {
		f.checkThat(f.Not(holdsIntegers), "wrong type of channel: the image is read or written as floats, and its format is of integers")
	}
}
