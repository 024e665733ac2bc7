package conformance

// This file is the OpenCL specification's account of images, in double precision. It shares no code with the device.

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/zeoffload/zeoffload/device"
)

// picture is an image object on the host.
type picture struct {
	device.ImageDesc
	texels []byte
}

// texel is four channels, or four coordinates.
type texel [4]float64

// channelsIn gives, for each component in memory, the channels that take its value.
var channelsIn = map[device.ChannelOrder]string{
	device.OrderR: "r", device.OrderA: "a", device.OrderRG: "r g", device.OrderRA: "r a", device.OrderRGB: "r g b",
	device.OrderRGBA: "r g b a", device.OrderBGRA: "b g r a", device.OrderARGB: "a r g b", device.OrderABGR: "a b g r",
	device.OrderIntensity: "rgba", device.OrderLuminance: "rgb", device.OrderDepth: "r",
	device.OrderSRGBA: "r g b a", device.OrderSBGRA: "b g r a",
}

// channelRanges has the least and the greatest integer of each type that is not a float.
var channelRanges = map[device.ChannelType][2]float64{
	device.Unorm8: {0, math.MaxUint8}, device.Unorm16: {0, math.MaxUint16},
	device.Snorm8: {math.MinInt8, math.MaxInt8}, device.Snorm16: {math.MinInt16, math.MaxInt16},
	device.Uint8: {0, math.MaxUint8}, device.Uint16: {0, math.MaxUint16}, device.Uint32: {0, math.MaxUint32},
	device.Int8: {math.MinInt8, math.MaxInt8}, device.Int16: {math.MinInt16, math.MaxInt16}, device.Int32: {math.MinInt32, math.MaxInt32},
}

func (p picture) isInteger() bool { return strings.Contains(string(p.Channel), "int") }

func (p picture) isSigned() bool { return channelRanges[p.Channel][0] < 0 }

func (p picture) isSRGB(channel int) bool { return p.Order[0] == 's' && channel < 3 }

func (p picture) size() [3]int { return [3]int{p.Size.X, max(p.Size.Y, 1), max(p.Size.Z, 1)} }

// axes doesn't count an array's layer.
func (p picture) axes() int { return int(p.Type[len("image")] - '0') }

func (p picture) isArray() bool { return strings.Contains(string(p.Type), "array") }

// components calls visit with the bytes of each of a texel's components, and its channels.
func (p picture) components(at [3]int, visit func(bytes []byte, channels []int)) {
	size, all := p.size(), strings.Fields(channelsIn[p.Order])
	width := p.TexelSize() / len(all)
	start := ((at[2]*size[1]+at[1])*size[0] + at[0]) * p.TexelSize()
	for i, names := range all {
		var channels []int
		for _, name := range names {
			channels = append(channels, strings.IndexRune("rgba", name))
		}
		visit(p.texels[start+i*width:][:width], channels)
	}
}

// randomPicture has floats from -4 to 4, so that a filter's error is small, and any bits for the other types.
func randomPicture(random *rand.Rand, desc device.ImageDesc) picture {
	p := picture{ImageDesc: desc}
	size := p.size()
	for len(p.texels) < size[0]*size[1]*size[2]*desc.TexelSize() {
		switch x := 8*random.Float64() - 4; desc.Channel {
		case device.Float32:
			p.texels = append(p.texels, bytesOf(float32(x))...)
		case device.Float16:
			p.texels = append(p.texels, bytesOf(halfBits(x))...)
		default:
			p.texels = append(p.texels, byte(random.Uint32()))
		}
	}
	return p
}

func halfValue(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	x := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		x = math.Inf(1)
	case exponent == 31:
		x = math.NaN()
	}
	return math.Copysign(x, float64(int16(bits)))
}

// halfBits rounds a number to nearest even.
func halfBits(x float64) uint16 {
	sign := uint16(math.Float64bits(x) >> 63 << 15)
	_, exponent := math.Frexp(max(min(math.Abs(x), 65536), 0x1p-14))
	return sign | uint16((exponent+13)<<10+int(math.RoundToEven(math.Ldexp(min(math.Abs(x), 65536), 11-exponent))))
}

// fetch gives the border's colour outside the image.
func (p picture) fetch(at [3]int) texel {
	t := texel{0, 0, 0, 1}
	if strings.Contains(channelsIn[p.Order], "a") {
		t[3] = 0
	}
	for d, n := range p.size() {
		if at[d] < 0 || at[d] >= n {
			return t
		}
	}
	p.components(at, func(bytes []byte, channels []int) {
		for _, c := range channels {
			t[c] = p.decode(bytes, c)
		}
	})
	return t
}

func (p picture) decode(bytes []byte, channel int) float64 {
	var word [4]byte
	copy(word[:], bytes)
	bits, limits := binary.LittleEndian.Uint32(word[:]), channelRanges[p.Channel]
	n := float64(bits)
	if n > limits[1] {
		n += 2 * limits[0]
	}
	switch x := max(n/limits[1], -1); {
	case p.Channel == device.Float32:
		return float64(math.Float32frombits(bits))
	case p.Channel == device.Float16:
		return halfValue(uint16(bits))
	case p.isInteger():
		return n
	case !p.isSRGB(channel):
		return x
	case x <= 0.04045:
		return x / 12.92
	default:
		return math.Pow((x+0.055)/1.055, 2.4)
	}
}

func (p picture) store(at [3]int, t texel) {
	p.components(at, func(bytes []byte, channels []int) {
		copy(bytes, bytesOf(p.encode(t[channels[0]], channels[0])))
	})
}

func (p picture) encode(x float64, channel int) uint32 {
	limits := channelRanges[p.Channel]
	switch {
	case p.Channel == device.Float32:
		return math.Float32bits(float32(x))
	case p.Channel == device.Float16:
		return uint32(halfBits(x))
	case p.isInteger():
	case p.isSRGB(channel) && x < 0.0031308:
		x *= 12.92 * 255
	case p.isSRGB(channel):
		x = (1.055*math.Pow(x, 1/2.4) - 0.055) * 255
	default:
		x = float64(float32(x * limits[1]))
	}
	return uint32(int64(min(max(math.RoundToEven(x), limits[0]), limits[1])))
}

// neighbours returns the two texels along an axis that a coordinate needs, and the weight of the second.
func neighbours(s device.Sampler, coordinate float64, size int) (texels [2]int, weight float64) {
	u := coordinate
	switch s.Addressing {
	case device.Repeat:
		u -= math.Floor(u)
	case device.MirroredRepeat:
		u = math.Abs(u - 2*math.RoundToEven(u/2))
	}
	if s.Normalized {
		u *= float64(size)
	}
	if s.Linear {
		u -= 0.5
		weight = u - math.Floor(u)
	}
	for i := range texels {
		switch n := int(math.Floor(u)) + i; s.Addressing {
		case device.Repeat:
			texels[i] = (n + size) % size
		case device.ClampToBorder:
			texels[i] = n
		default:
			texels[i] = min(max(n, 0), size-1)
		}
	}
	return texels, weight
}

func (p picture) sample(s device.Sampler, coordinates texel) (sum texel) {
	size := p.size()
	for corner := range 1 << p.axes() {
		var at [3]int
		weight := 1.0
		for d := range p.axes() {
			texels, second := neighbours(s, coordinates[d], size[d])
			at[d] = texels[corner>>d&1]
			weight *= [2]float64{1 - second, second}[corner>>d&1]
		}
		if d := p.axes(); p.isArray() {
			at[d] = min(max(int(math.RoundToEven(coordinates[d])), 0), size[d]-1)
		}
		for c, x := range p.fetch(at) {
			if weight != 0 {
				sum[c] += weight * x
			}
		}
	}
	return sum
}
