package lower

// The formulas here are those of "Image Addressing and Filtering" in the OpenCL specification. Where that
// leaves a result undefined, a read outside the image gives the border's colour and a write is dropped.

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/imageobject"
)

// samplerModes are conditions, which are constants if the sampler is.
type samplerModes struct {
	none, repeats, mirrors, hasBorder, normalized, linear *ir.Value
}

func (f *function) modesOf(a imageAccess, sampler *ir.Value) samplerModes {
	is := func(mode imageobject.Sampler) *ir.Value {
		return f.DoImm(ir.Eq, f.DoImm(ir.And, sampler, uint64(imageobject.Addressing)), uint64(mode))
	}
	has := func(flag imageobject.Sampler) *ir.Value { return f.as(ir.Bool, f.DoImm(ir.And, sampler, uint64(flag))) }
	s := samplerModes{
		none: is(imageobject.AddressNone), repeats: is(imageobject.Repeat), mirrors: is(imageobject.MirroredRepeat),
		normalized: has(imageobject.Normalized), linear: ir.Bits(ir.Bool, 0),
	}
	if a.coordinates == ir.F32 && a.channels == ir.F32 {
		s.linear = has(imageobject.Linear)
	}
	// With no addressing, a filter may still reach half a texel past the edge.
	s.hasBorder = f.Do(ir.Or, is(imageobject.ClampToBorder), f.Do(ir.And, s.none, f.Not(s.linear)))
	return s
}

func (f *function) choose(condition, yes, no *ir.Value) *ir.Value {
	return f.Do(ir.Select, condition, yes, no)
}

func (f *function) clampInt(x, least, greatest *ir.Value) *ir.Value {
	return f.minInt(true, f.maxInt(true, x, least), greatest)
}

// clampFloat gives least for a NaN.
func (f *function) clampFloat(x, least, greatest *ir.Value) *ir.Value {
	x = f.choose(f.Do(ir.FLt, least, x), x, least)
	return f.choose(f.Do(ir.FLt, x, greatest), x, greatest)
}

// locate returns the first texel that a coordinate needs along an axis, from -2 to size, and the weight of the next.
func (f *function) locate(s samplerModes, coordinate, size *ir.Value) (texel, weight *ir.Value) {
	if coordinate.Type == ir.I32 {
		return coordinate, nil
	}
	float := func(x float64) *ir.Value { return f.Float(ir.F32, x) }
	extent := f.Emit(ir.SToF, ir.F32, size)
	period := f.choose(s.normalized, float(1), extent)
	periods := f.choose(s.normalized, coordinate, f.Do(ir.FDiv, coordinate, extent))
	whole := f.choose(s.mirrors, f.Do(ir.FMul, float(2), f.math("rint", f.Do(ir.FMul, float(0.5), periods))), f.math("floor", periods))
	wrapped := f.math("fabs", f.Do(ir.FSub, coordinate, f.Do(ir.FMul, whole, period)))
	u := f.choose(f.Do(ir.Or, s.repeats, s.mirrors), wrapped, coordinate)
	u = f.choose(s.normalized, f.Do(ir.FMul, u, extent), u)
	u = f.choose(s.linear, f.Do(ir.FSub, u, float(0.5)), u)
	u = f.clampFloat(u, float(-2), extent)
	floor := f.math("floor", u)
	return f.Emit(ir.FToS, ir.I32, floor), f.Do(ir.FSub, u, floor)
}

// address brings a texel's number along an axis into the image. It also tells whether to use that texel, and not the border.
func (f *function) address(s samplerModes, texel, size *ir.Value) (_, inside *ir.Value) {
	wrapped := f.choose(f.isNegative(texel), f.Do(ir.Add, texel, size), f.choose(f.Do(ir.SLt, texel, size), texel, f.Do(ir.Sub, texel, size)))
	texel = f.choose(s.repeats, wrapped, texel)
	inside = f.Do(ir.Or, f.Do(ir.ULt, texel, size), f.Not(s.hasBorder))
	return f.clampInt(texel, ir.Bits(ir.I32, 0), f.DoImm(ir.Sub, size, 1)), inside
}

func (f *function) layer(coordinate, layers *ir.Value) *ir.Value {
	last := f.DoImm(ir.Sub, layers, 1)
	if coordinate.Type == ir.I32 {
		return f.clampInt(coordinate, ir.Bits(ir.I32, 0), last)
	}
	return f.Emit(ir.FToS, ir.I32, f.clampFloat(f.math("rint", coordinate), ir.Bits(ir.F32, 0), f.Emit(ir.SToF, ir.F32, last)))
}

func (f *function) imageExtents(image *ir.Value, dimensions int) (sizes []*ir.Value) {
	for axis := range dimensions {
		sizes = append(sizes, f.imageExtent(image, axis))
	}
	return sizes
}

// texelIndex counts the texels before one.
func (f *function) texelIndex(position, sizes []*ir.Value) *ir.Value {
	index := ir.Bits(ir.I32, 0)
	for axis, x := range slices.Backward(position) {
		index = f.Do(ir.Add, f.Do(ir.Mul, index, sizes[axis]), x)
	}
	return index
}

// sample returns the four channels at some coordinates.
func (f *function) sample(a imageAccess, image, sampler *ir.Value, coordinates []*ir.Value) []*ir.Value {
	s := f.modesOf(a, sampler)
	sizes := f.imageExtents(image, a.dimensions())
	first, weights := make([]*ir.Value, a.dimensions()), make([]*ir.Value, a.axes)
	for axis := range a.axes {
		first[axis], weights[axis] = f.locate(s, coordinates[axis], sizes[axis])
	}
	if a.arrayed {
		first[a.axes] = f.layer(coordinates[a.axes], sizes[a.axes])
	}
	// Bit n of a corner says whether it is the next texel along axis n.
	step := func(corner *ir.Value, axis int) *ir.Value {
		return f.DoImm(ir.And, f.DoImm(ir.LShr, corner, uint64(axis)), 1)
	}
	read := func(corner *ir.Value) []*ir.Value {
		position, inside := slices.Clone(first), ir.Bits(ir.Bool, 1)
		for axis := range a.axes {
			var within *ir.Value
			position[axis], within = f.address(s, f.Do(ir.Add, first[axis], step(corner, axis)), sizes[axis])
			inside = f.Do(ir.And, inside, within)
		}
		f.checkInside(f.Do(ir.Or, inside, f.Not(s.none)), "read, with no addressing mode,", first, sizes)
		return f.readTexel(image, f.texelIndex(position, sizes), inside, a.channels)
	}
	if s.linear.Is(0) {
		return read(ir.Bits(ir.I32, 0))
	}
	corners := f.choose(s.linear, ir.Bits(ir.I32, 1<<a.axes), ir.Bits(ir.I32, 1))
	negativeZero := ir.Bits(ir.F32, signBit) // to which adding any float gives that float
	return f.repeat(corners, slices.Repeat(one(negativeZero), 4), func(corner *ir.Value, sums []*ir.Value) (next []*ir.Value) {
		unit := f.Float(ir.F32, 1)
		weight := unit
		for axis, w := range weights {
			weight = f.Do(ir.FMul, weight, f.choose(f.as(ir.Bool, step(corner, axis)), w, f.Do(ir.FSub, unit, w)))
		}
		weight = f.choose(s.linear, weight, unit)
		for i, x := range read(corner) {
			next = append(next, f.Do(ir.FAdd, sums[i], f.Do(ir.FMul, weight, x)))
		}
		return next
	})
}

// writeAt stores four channels, unless the position is outside the image.
func (f *function) writeAt(image *ir.Value, position, channels []*ir.Value) {
	sizes := f.imageExtents(image, len(position))
	inside := ir.Bits(ir.Bool, 1)
	for axis, x := range position {
		inside = f.Do(ir.And, inside, f.Do(ir.ULt, x, sizes[axis]))
	}
	f.checkInside(inside, "write", position, sizes)
	f.If(inside, func() { f.writeTexel(image, f.texelIndex(position, sizes), channels) })
}

func (f *function) checkInside(inside *ir.Value, access string, position, sizes []*ir.Value) {
	numbers := "%d" + strings.Repeat(",%d", len(position)-1)
	text := "out of bounds: " + access + " at (" + numbers + ") of an image of " + strings.ReplaceAll(numbers, ",", " x ") + " texels"
	f.checkThat(inside, text, slices.Concat(position, sizes)...)
}

// repeat runs body for each I32 below count, which is at least one. It carries state from one iteration to the next.
func (f *function) repeat(count *ir.Value, state []*ir.Value, body func(i *ir.Value, state []*ir.Value) []*ir.Value) []*ir.Value {
	head, after := f.Func.NewBlock(), f.Func.NewBlock()
	i := head.AddParam(ir.I32)
	for _, v := range state {
		head.AddParam(v.Type)
	}
	f.Block.Exit = ir.JumpTo(head, slices.Concat(one(ir.Bits(ir.I32, 0)), state)...)
	f.Block = head
	state = body(i, head.Params[1:])
	next := f.DoImm(ir.Add, i, 1)
	f.Block.Exit = ir.BranchTo(f.Do(ir.ULt, next, count), head, after)
	f.Block.Exit.Edges[0].Args = slices.Concat(one(next), state)
	f.Block = after
	return state
}
