package vectorize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// address is a pointer taken apart as a sum of multiples of values, and a constant. Two addresses
// that have the same terms are a known distance apart, however the sums were put together.
type address struct {
	terms    string // identifies them
	constant int64
	// One term may be the extension of a narrower sum, whose constant is then counted as if it were outside.
	// So a[i] and a[i+1] have the same terms, and are neighbours unless i+1 wraps.
	extension *ir.Value // or nil
	inner     int64     // the constant of the narrower sum
}

// sum is an address while it is being taken apart.
type sum struct {
	address
	list []string
}

func addressOf(p *ir.Value) address {
	var s sum
	s.add(p, 1, 8)
	return s.finish()
}

func (s *sum) finish() address {
	slices.Sort(s.list)
	s.terms = strings.Join(s.list, "+")
	return s.address
}

// add adds a multiple of v. It looks into v only to some depth.
func (s *sum) add(v *ir.Value, factor int64, depth int) {
	switch {
	case v.Op == ir.Const:
		s.constant += factor * v.Int()
	case v.Op.IsConstant():
		s.constant += factor * int64(v.Imm)
		s.list = append(s.list, fmt.Sprintf("%d*%v(%p %p %p)", factor, v.Op, v.Global, v.Slot, v.Func))
	case (v.Op == ir.PtrAdd || v.Op == ir.Add) && v.Args[1].Op == ir.Const: // at no cost in depth, so that p and p+4 have the same terms
		s.add(v.Args[0], factor, depth)
		s.add(v.Args[1], factor, depth)
	case depth > 0 && (v.Op == ir.PtrAdd || v.IsSum()):
		s.add(v.Args[0], factor, depth-1)
		s.add(v.Args[1], factor, depth-1)
	case depth > 0 && v.Op == ir.Sub:
		s.add(v.Args[0], factor, depth-1)
		s.add(v.Args[1], -factor, depth-1)
	case depth > 0 && v.Op == ir.Mul && v.Args[1].Op == ir.Const:
		s.add(v.Args[0], factor*v.Args[1].Int(), depth-1)
	case v.Extends() && v.Type == ir.I64 && v.Args[0].Type == ir.I32 && s.extension == nil:
		var narrow sum
		narrow.add(v.Args[0], 1, depth)
		s.extension = v
		s.inner = int64(int32(narrow.constant))
		s.constant += factor * s.inner
		s.list = append(s.list, fmt.Sprintf("%d*%v(%s)", factor, v.Op, narrow.finish().terms))
	default:
		s.list = append(s.list, fmt.Sprintf("%d*%p", factor, v))
	}
}
