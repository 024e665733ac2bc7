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

// Differ returns "" if two arrays of one type agree. Otherwise it describes the first difference, and says
// how many values differ. Each member of a structure is compared by its own type, and padding is ignored.
func Differ(got, want Array, tolerance Tolerance) string {
	if got.Len() != want.Len() {
		return fmt.Sprintf("got %d values, want %d", got.Len(), want.Len())
	}
	fields := got.Type.Fields()
	first := ""
	count := 0
	for i := range got.Len() {
		for k := range fields {
			f := &fields[k]
			g, w := got.at(i, f), want.at(i, f)
			if g == w || f.Type.Float() && tolerance.admits(g, w) {
				continue
			}
			if count == 0 {
				first = fmt.Sprintf("%s: got %v, want %v", want.locate(i, f), g, w)
			}
			count++
			break
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%d of %d differ)", first, count, got.Len())
}

// admits reports whether two floats are within the tolerance.
func (t Tolerance) admits(got, want number) bool {
	g, w := got.float(), want.float()
	switch {
	case math.IsNaN(g) || math.IsNaN(w):
		return math.IsNaN(g) && math.IsNaN(w)
	case math.IsInf(g, 0) || math.IsInf(w, 0):
		return false
	}
	a, b := got.rank(), want.rank()
	return math.Abs(g-w) <= max(t.Absolute, t.Relative*math.Abs(w)) || uint64(max(a, b)-min(a, b)) <= t.ULPs
}

// rank maps a float to an integer, such that neighbouring floats differ by one ULP. Both zeros map to zero.
func (n number) rank() int64 {
	sign := uint64(1) << (8*n.size - 1)
	if n.bits&sign != 0 {
		return -int64(n.bits &^ sign)
	}
	return int64(n.bits)
}
