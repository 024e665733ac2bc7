package imageobject

// The names that a kernel gets when it asks for an image's format.

// orders has SPIR-V's number for each swizzle that OpenCL names.
var orders = map[[4]Source]uint32{
	{0, Zero, Zero, One}:  0,  // R
	{Zero, Zero, Zero, 0}: 1,  // A
	{0, 1, Zero, One}:     2,  // RG
	{0, Zero, Zero, 1}:    3,  // RA
	{0, 1, 2, One}:        4,  // RGB
	{0, 1, 2, 3}:          5,  // RGBA
	{2, 1, 0, 3}:          6,  // BGRA
	{1, 2, 3, 0}:          7,  // ARGB
	{0, 0, 0, 0}:          8,  // Intensity
	{0, 0, 0, One}:        9,  // Luminance
	{3, 2, 1, 0}:          19, // ABGR
}

var sRGBOrders = map[[4]Source]uint32{
	{0, 1, 2, One}: 15, // sRGB
	{0, 1, 2, 3}:   17, // sRGBA
	{2, 1, 0, 3}:   18, // sBGRA
}

func (s Spec) order() uint32 {
	const depth = 13
	if s.Depth {
		return depth
	}
	table := orders
	if s.Encoding == SRGB {
		table = sRGBOrders
	}
	if order, ok := table[s.Swizzle]; ok {
		return order
	}
	return Unnamed
}

type dataType struct {
	encoding Encoding
	bits     uint32 // of the second component, or of the only one
}

// dataTypes has SPIR-V's number for each type that OpenCL names.
var dataTypes = map[dataType]uint32{
	{Snorm, 8}: 0, {Snorm, 16}: 1,
	{Unorm, 8}: 2, {SRGB, 8}: 2, {Unorm, 16}: 3,
	{Unorm, 6}: 4, {Unorm, 5}: 5, {Unorm, 10}: 16, // 565, 555 and 101010_2
	{Signed, 8}: 7, {Signed, 16}: 8, {Signed, 32}: 9,
	{Unsigned, 8}: 10, {Unsigned, 16}: 11, {Unsigned, 32}: 12,
	{Float, 16}: 13, {Float, 32}: 14,
}

func (s Spec) dataType() uint32 {
	if number, ok := dataTypes[dataType{s.Encoding, s.Layout[min(1, len(s.Layout)-1)].Bits}]; ok {
		return number
	}
	return Unnamed
}
