package values

import (
	"fmt"
	"math"
)

// Tolerance is how far a float may be from the expected one. It is enough to be within any one
// of the bounds. A NaN equals any NaN, and an infinity equals only itself.
type Tolerance struct {
	Absolute, Relative float64
	ULPs               uint64
}

// Differ returns "" if two arrays of one type agree. Otherwise it describes the first
// difference, and says how many values differ.
func Differ(got, want Array, tolerance Tolerance) string {
	if got.Len() != want.Len() {
		return fmt.Sprintf("got %d values, want %d", got.Len(), want.Len())
	}
	first, count := 0, 0
	for i := got.Len() - 1; i >= 0; i-- {
		if got.Bits(i) != want.Bits(i) && (!got.Type.Float() || !tolerance.admits(got, want, i)) {
			first = i
			count++
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("index %d: got %s, want %s (%d of %d differ)", first, got.Format(first), want.Format(first), count, got.Len())
}

// admits reports whether the floats at index i are within the tolerance.
func (t Tolerance) admits(got, want Array, i int) bool {
	g, w := got.float(i), want.float(i)
	switch {
	case math.IsNaN(g) || math.IsNaN(w):
		return math.IsNaN(g) && math.IsNaN(w)
	case math.IsInf(g, 0) || math.IsInf(w, 0):
		return false
	}
	a, b := got.rank(i), want.rank(i)
	return math.Abs(g-w) <= max(t.Absolute, t.Relative*math.Abs(w)) || uint64(max(a, b)-min(a, b)) <= t.ULPs
}

// rank maps a float to an integer, such that neighbouring floats differ by one ULP. Both zeros map to zero.
func (a Array) rank(i int) int64 {
	bits := a.Bits(i)
	sign := uint64(1) << (8*a.Type.Size - 1)
	if bits&sign != 0 {
		return -int64(bits &^ sign)
	}
	return int64(bits)
}
