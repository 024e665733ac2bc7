package values

import (
	"math"
	"math/big"
	"strconv"
)

// half is a 16-bit floating-point format. It has a sign bit, and then these two fields.
type half struct{ exponentBits, fractionBits int }

func (t Type) half() half {
	if t.Class == BrainFloat {
		return half{8, 7}
	}
	return half{5, 10}
}

const halfSign = 1 << 15

func (h half) infinity() uint64 { return (1<<h.exponentBits - 1) << h.fractionBits }

// minExponent is the exponent of the smallest normal number.
func (h half) minExponent() int { return 2 - 1<<(h.exponentBits-1) }

func (h half) value(bits uint64) float64 {
	magnitude := bits &^ halfSign
	var x float64
	switch {
	case magnitude > h.infinity():
		return math.NaN()
	case magnitude == h.infinity():
		x = math.Inf(1)
	default:
		binade := max(int(magnitude>>h.fractionBits)-1, 0) // subnormals have the spacing of the first binade
		significand := magnitude - uint64(binade)<<h.fractionBits
		x = math.Ldexp(float64(significand), binade+h.minExponent()-h.fractionBits)
	}
	if bits&halfSign != 0 {
		return -x
	}
	return x
}

// round returns the bits of the value nearest to x. A tie goes to the even one.
func (h half) round(x float64) uint64 {
	sign := math.Float64bits(x) >> 63 * halfSign
	switch {
	case math.IsNaN(x):
		return sign | h.infinity() | 1<<(h.fractionBits-1)
	case math.IsInf(x, 0):
		return sign | h.infinity()
	}
	exponent := max(math.Ilogb(x), h.minExponent())
	significand := math.RoundToEven(math.Ldexp(math.Abs(x), h.fractionBits-exponent))
	// The significand's leading one adds to the exponent field, and so does a carry from rounding.
	magnitude := uint64(exponent-h.minExponent())<<h.fractionBits + uint64(significand)
	return sign | min(magnitude, h.infinity())
}

func (h half) parse(text string) (uint64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, err
	}
	// Rounding to a double may have moved the number onto a tie. The text says on which side of it the number was.
	below, above := math.Nextafter(x, math.Inf(-1)), math.Nextafter(x, math.Inf(1))
	if x != 0 && !math.IsInf(x, 0) && h.round(below) != h.round(above) {
		if exact, ok := new(big.Rat).SetString(text); ok {
			switch exact.Cmp(new(big.Rat).SetFloat64(x)) {
			case -1:
				x = below
			case 1:
				x = above
			}
		}
	}
	bits := h.round(x)
	if bits&^halfSign == h.infinity() && !math.IsInf(x, 0) {
		return 0, strconv.ErrRange
	}
	return bits, nil
}

// format gives the fewest digits that identify a value. A whole number keeps all its digits
// while it needs no exponent, so that 32768 is not shown as 32770.
func (h half) format(bits uint64) string {
	x := h.value(bits)
	if whole := x == math.Trunc(x) && math.Abs(x) < 1e6; !whole {
		const enough = 5 // digits for 11 bits
		for digits := 1; digits <= enough; digits++ {
			short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
			if h.round(short) == bits {
				return strconv.FormatFloat(short, 'g', -1, 64)
			}
		}
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
