package ir

// Type is the type of a value. Integers have no sign; operations do.
type Type uint8

// The types. A Bool is 0 or 1.
const (
	Void Type = iota
	Bool
	I8
	I16
	I32
	I64
	F16
	F32
	F64
	Ptr

	// Vector is a flag. It marks a type that has a lane for each of Func.Lanes
	// work-items. Type's methods describe one lane, unless they say otherwise.
	Vector Type = 16
	// LaneMask is a set of lanes: a Bool for each.
	LaneMask = Vector | Bool
)

var typeNames = [...]string{"void", "bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "ptr"}

// String returns a name such as i32, or <i32> for a vector.
func (t Type) String() string {
	switch {
	case t.Lane() > Ptr:
		return "?"
	case t.IsVector():
		return "<" + typeNames[t.Lane()] + ">"
	}
	return typeNames[t]
}

// Lane is the type of one lane.
func (t Type) Lane() Type { return t &^ Vector }

// IsVector reports whether t has lanes.
func (t Type) IsVector() bool { return t&Vector != 0 }

// Like returns t as a vector if other is one, and else as a scalar.
func (t Type) Like(other Type) Type { return t.Lane() | other&Vector }

// Size is the number of bytes that a value takes in memory.
func (t Type) Size() uint64 { return [...]uint64{0, 1, 1, 2, 4, 8, 2, 4, 8, 8}[t.Lane()] }

// Bits is eight times Size.
func (t Type) Bits() uint64 { return 8 * t.Size() }

// IsInt reports whether t is one of I8 to I64.
func (t Type) IsInt() bool { return t.Lane() >= I8 && t.Lane() <= I64 }

// IsFloat reports whether t is one of F16 to F64.
func (t Type) IsFloat() bool { return t.Lane() >= F16 && t.Lane() <= F64 }

// Mask has a one for each bit of a value.
func (t Type) Mask() uint64 {
	if t.Lane() == Bool {
		return 1
	}
	return ^uint64(0) >> (64 - t.Bits())
}

// Signed reads the low bits of n as a signed integer of type t.
func (t Type) Signed(n uint64) int64 {
	shift := 64 - t.Bits()
	return int64(n<<shift) >> shift
}

// Int returns the integer type of that many bytes, or Void.
func Int(size uint64) Type { return [...]Type{1: I8, 2: I16, 4: I32, 8: I64, 9: Void}[min(size, 9)] }

// SizeOf returns the bytes that a value of type t takes in f, with all its lanes.
// A mask gets enough for its largest form, a vector of 32-bit integers.
func (f *Func) SizeOf(t Type) uint64 {
	switch {
	case t == LaneMask:
		return 4 * f.Lanes
	case t.IsVector():
		return t.Size() * f.Lanes
	}
	return t.Size()
}
