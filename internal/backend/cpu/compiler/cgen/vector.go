package cgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A vector is printed as several variables, one for each register that it
// spans: its parts. The C compiler would keep a longer vector in memory.

// vectorKind has the names that go with one type of lane.
type vectorKind struct {
	name, signed           string
	compare, blend, memory string // AVX-512's mnemonics
}

var vectorKinds = map[ir.Type]vectorKind{
	ir.Bool: {name: "zm"},
	ir.I8:   {"vu8", "vs8", "cmpb128", "blendmb_128", "dquqi128"},
	ir.I16:  {"vu16", "vs16", "cmpw256", "blendmw_256", "dquhi256"},
	ir.F16:  {"vu16", "vs16", "", "blendmw_256", "dquhi256"},
	ir.I32:  {"vu32", "vs32", "cmpd512", "blendmd_512", "dqusi512"},
	ir.I64:  {"vu64", "vs64", "cmpq512", "blendmq_512", "dqudi512"},
	ir.Ptr:  {"vu64", "vs64", "cmpq512", "blendmq_512", "dqudi512"},
	ir.F32:  {"vf32", "vs32", "cmpps512", "blendmps_512", "ups512"},
	ir.F64:  {"vf64", "vs64", "cmppd512", "blendmpd_512", "upd512"},
}

func kindOf(t ir.Type) vectorKind { return vectorKinds[t.Lane()] }

// perPart returns how many lanes a part holds.
func (s scope) perPart(t ir.Type) int {
	if t.Size() == 8 {
		return s.options.Lanes / 2
	}
	return s.options.Lanes
}

func (s scope) parts(t ir.Type) int {
	if !t.IsVector() {
		return 1
	}
	return int(s.f.Lanes) / s.perPart(t)
}

func numbers(count int, at func(i int) uint64) string {
	texts := make([]string, count)
	for i := range texts {
		if n := at(i); n < 1<<31 {
			texts[i] = strconv.FormatUint(n, 10)
		} else {
			texts[i] = fmt.Sprintf("%#xu", n)
		}
	}
	return strings.Join(texts, ",")
}

// part returns a primary expression for part i of v, or for all of a scalar.
func (s scope) part(v *ir.Value, i int) string {
	switch {
	case !v.Type.IsVector():
		return s.operand(v)
	case v.Op != ir.Const:
		return fmt.Sprintf("v%d_%d", s.values[v], i)
	case v.Type == ir.LaneMask:
		return []string{"ZX_NONE", "ZX_ALL"}[v.Imm]
	}
	return fmt.Sprintf("((%s)((vu%d){0} + (u%[2]d)%#xu))", kindOf(v.Type).name, v.Type.Bits(), v.Imm)
}

// lanesFor returns the set of lanes that goes with part i of a value of type t.
func (s scope) lanesFor(lanes *ir.Value, t ir.Type, i int) string {
	switch {
	case t.Size() < 8:
		return s.part(lanes, i)
	case s.halved[lanes]:
		return fmt.Sprintf("h%d_%d", s.values[lanes], i)
	}
	return s.split(lanes, i)
}

func (s scope) split(lanes *ir.Value, i int) string {
	return fmt.Sprintf("ZX_SPLIT(%s, %d)", s.part(lanes, i/2), i%2)
}

// findHalved returns the masks that many accesses to lanes of 64 bits use. Their halves get variables, as splitting one takes long to parse.
func findHalved(f *ir.Func) map[*ir.Value]bool {
	const many = 4
	uses, halved := map[*ir.Value]int{}, map[*ir.Value]bool{}
	for v := range f.Values {
		if v.Op != ir.Load && v.Op != ir.Store || v.Accessed().Size() < 8 {
			continue
		}
		if mask := v.Args[len(v.Args)-1]; mask.Type == ir.LaneMask && mask.Op != ir.Const && mask.Op != ir.Param {
			uses[mask]++
			halved[mask] = uses[mask] >= many
		}
	}
	return halved
}

// defineHalves follows the definition of such a mask.
func (s scope) defineHalves(mask *ir.Value) {
	for i := range 2 * s.parts(mask.Type) {
		s.printf("zh h%d_%d = %s;", s.values[mask], i, s.split(mask, i))
	}
}

func (s scope) allParts(v *ir.Value) []string {
	parts := make([]string, s.parts(v.Type))
	for i := range parts {
		parts[i] = s.part(v, i)
	}
	return parts
}

// vectorInstruction prints an instruction that has a vector result or operand.
func (s scope) vectorInstruction(v *ir.Value) {
	switch v.Op {
	case ir.Each, ir.Pick, ir.LaneBits:
		s.acrossLanes(v)
	case ir.GatherRecords, ir.ScatterRecords:
		s.records(v)
	case ir.Any:
		s.printf("v%d = ZX_BITS(%s) != 0;", s.values[v], strings.Join(s.allParts(v.Args[0]), " | "))
	case ir.Store:
		for i := range s.parts(v.Args[1].Type) {
			s.printf("%s;", s.vectorAccess(v, v.Args[1].Type, i))
		}
	case ir.Scatter:
		for i := range s.parts(v.Args[2].Type) {
			s.printf("%s;", s.gatherOrScatter(v, v.Args[2].Type, i))
		}
	default:
		for i := range s.parts(v.Type) {
			s.printf("%s = %s;", s.part(v, i), s.vectorExpression(v, i))
		}
	}
}

var infix = map[ir.Op]string{
	ir.Add: "+", ir.PtrAdd: "+", ir.FAdd: "+", ir.Sub: "-", ir.FSub: "-", ir.Mul: "*", ir.FMul: "*", ir.FDiv: "/",
	ir.And: "&", ir.Or: "|", ir.Xor: "^", ir.UDiv: "/", ir.SDiv: "/", ir.URem: "%", ir.SRem: "%",
	ir.Shl: "<<", ir.LShr: ">>", ir.AShr: ">>",
}

func (s scope) vectorExpression(v *ir.Value, i int) string {
	kind, n := kindOf(v.Type), s.perPart(v.Type)
	arg := func(which int) string { return s.part(v.Args[which], i) }
	switch op := v.Op; {
	case op == ir.Load:
		return s.vectorAccess(v, v.Type, i)
	case op == ir.Gather:
		return s.gatherOrScatter(v, v.Type, i)
	case op == ir.Splat:
		return s.splat(v)
	case op == ir.Iota:
		return fmt.Sprintf("(%s){%s}", kind.name, numbers(n, func(l int) uint64 { return uint64(i*n+l) * v.Imm & v.Type.Mask() }))
	case op == ir.Literal:
		return fmt.Sprintf("(%s){%s}", kind.name, numbers(n, func(l int) uint64 { return uint64(v.Pattern.At(i*n+l)) & v.Type.Mask() }))
	case op == ir.FirstLanes:
		return fmt.Sprintf("ZX_FIRST(%s, %d)", arg(0), i*n)
	case op == ir.Zip, op == ir.Unzip, op == ir.Shuffle:
		return s.shuffle(v, i)
	case op == ir.Permute:
		return s.permute(v, i)
	case op.IsComparison():
		if v.Args[0].Type.Size() == 8 {
			return fmt.Sprintf("ZX_JOIN(%s, %s)", s.compare(v, "zh", 2*i), s.compare(v, "zh", 2*i+1))
		}
		return s.compare(v, "zm", i)
	case op == ir.Select:
		return s.vectorSelect(v, i)
	case op == ir.FNeg:
		return "-" + arg(0)
	case op == ir.Bitcast:
		return fmt.Sprintf("(%s)%s", kind.name, arg(0))
	case op.IsConversion():
		return s.convert(v, i)
	case op == ir.Math:
		return s.vectorMaths(v, i)
	case op.IsShift():
		count := fmt.Sprintf("(%s & %d)", arg(1), v.Type.Bits()-1)
		if y := v.Args[1]; y.Op == ir.Const {
			count = strconv.FormatUint(y.Imm%v.Type.Bits(), 10)
		}
		if op == ir.AShr {
			return fmt.Sprintf("(%s)((%s)%s >> %s)", kind.name, kind.signed, arg(0), count)
		}
		return arg(0) + infix[op] + count
	case op == ir.UMulHi:
		return fmt.Sprintf("ZX_MULTIPLY_HIGH(%s, %s)", arg(0), arg(1))
	case op == ir.Mul && fitsInLowHalf(v.Args[0]) && fitsInLowHalf(v.Args[1]):
		return fmt.Sprintf("ZX_MULTIPLY_LOW_HALVES(%s, %s)", arg(0), arg(1))
	case op == ir.SDiv, op == ir.SRem:
		return fmt.Sprintf("(%s)((%s)%s %s (%[2]s)%[5]s)", kind.name, kind.signed, arg(0), infix[op], arg(1))
	}
	return arg(0) + " " + infix[v.Op] + " " + arg(1)
}

// fitsInLowHalf reports whether v has lanes of 64 bits whose upper halves are plainly zero. x86 multiplies those much faster.
func fitsInLowHalf(v *ir.Value) bool {
	switch {
	case v.Type.Size() != 8:
		return false
	case v.Op == ir.And, v.Op == ir.Splat:
		return slices.ContainsFunc(v.Args, fitsInLowHalf)
	case v.Op == ir.LShr:
		return v.Args[1].Op == ir.Const && v.Args[1].Imm%64 >= 32
	}
	return v.Op == ir.Const && v.Imm < 1<<32 || v.Op == ir.UConvert && v.Extends()
}

func (s scope) splat(v *ir.Value) string {
	x := s.operand(v.Args[0])
	name := kindOf(v.Type).name
	switch v.Type.Lane() {
	case ir.Bool:
		return x + " ? ZX_ALL : ZX_NONE"
	case ir.F16:
		x = "ZX_BITCAST(f16, u16, " + x + ")"
	case ir.Ptr:
		x = "(u64)" + x
	}
	return fmt.Sprintf("%s - (%s){0}", x, name) // a sum would lose a zero's sign
}

// shuffle prints part i of a Zip, an Unzip or a Shuffle. C shuffles two vectors at a time,
// so the lanes of each further source are merged into the result so far.
func (s scope) shuffle(v *ir.Value, i int) string {
	n := s.perPart(v.Type)
	if spread, ok := s.spreadMask(v, i); ok {
		return spread
	}
	if v.Op == ir.Unzip && len(v.Args) == 2 && v.Type.Size() == 4 {
		pair := slices.Concat(s.allParts(v.Args[0]), s.allParts(v.Args[1]))[2*i:]
		return fmt.Sprintf("(%s)%s(%s, %s)", kindOf(v.Type).name, []string{"ZX_EVENS", "ZX_ODDS"}[v.Imm], pair[0], pair[1])
	}
	count := len(v.Args)
	lanes := int(s.f.Lanes)
	var sources []string
	from := make([]int, n) // as if the sources were one long vector
	for l := range from {
		var arg, lane int
		switch v.Op {
		case ir.Zip:
			at := int(v.Imm)*lanes + i*n + l
			arg, lane = at%count, at/count
		case ir.Unzip:
			at := (i*n+l)*count + int(v.Imm)
			arg, lane = at/lanes, at%lanes
		default:
			at := int(v.Pattern.At(i*n + l))
			arg, lane = at/lanes, at%lanes
		}
		part := s.part(v.Args[arg], lane/n)
		if !slices.Contains(sources, part) {
			sources = append(sources, part)
		}
		from[l] = slices.Index(sources, part)*n + lane%n
	}
	text := sources[0]
	for step := 1; step < max(len(sources), 2); step++ {
		next := sources[step%len(sources)]
		order := numbers(n, func(l int) uint64 {
			switch source := from[l] / n; {
			case source == step:
				return uint64(n + from[l]%n)
			case source == 0 && step == 1:
				return uint64(from[l])
			}
			return uint64(l)
		})
		if v.Type == ir.LaneMask {
			return fmt.Sprintf("ZX_ZIP_LANES(%s, %s, %d, %s)", text, next, from[0]*2/n, order)
		}
		text = fmt.Sprintf("ZX_SHUFFLE(%s, %s, %s, %s)", kindOf(v.Type).signed, text, next, order)
	}
	return text
}

// spreadMask prints part i of a mask that has been zipped with itself or with no lanes, perhaps again and again. That is the
// mask for an array of records: each lane of the original has become one lane for each field. It returns false for any other value.
func (s scope) spreadMask(v *ir.Value, i int) (_ string, ok bool) {
	if v.Type != ir.LaneMask || s.options.Lanes < 16 {
		return "", false
	}
	mask, vector, fields, used := spreadOf(v)
	if mask == nil || fields < 4 || fields > 16 {
		return "", false
	}
	first := (vector*int(s.f.Lanes) + i*16) / fields
	return fmt.Sprintf("ZX_SPREAD(%s, %d, %d, %d)", s.part(mask, first/16), first%16, fields, used), true
}

// spreadOf describes a mask as one of the vectors that result when each lane of another is spread over so many fields.
// Of those, only the ones with a bit in used get the lane's value. It returns nil if the zips have several sources.
func spreadOf(v *ir.Value) (mask *ir.Value, vector, fields int, used uint64) {
	if v.Op != ir.Zip {
		return v, 0, 1, 1
	}
	for side, arg := range v.Args {
		if hasNoLanes(arg) {
			continue
		}
		from, at, count, bits := spreadOf(arg)
		if from == nil || mask != nil && (from != mask || at != vector || count != fields) {
			return nil, 0, 0, 0
		}
		mask, vector, fields = from, at, count
		for field := range count {
			used |= bits >> field & 1 << (2*field + side)
		}
	}
	return mask, 2*vector + int(v.Imm), 2 * fields, used
}

func hasNoLanes(mask *ir.Value) bool {
	return mask.Is(0) || mask.Op == ir.Zip && hasNoLanes(mask.Args[0]) && hasNoLanes(mask.Args[1])
}

// permute prints part i of a Permute. C permutes two vectors at a time, so each lane takes the result for the pair that it wants.
func (s scope) permute(v *ir.Value, i int) string {
	sources := s.allParts(v.Args[0])
	index := s.part(v.Args[1], i)
	if len(sources) == 1 {
		return fmt.Sprintf("ZX_PERMUTE(%s, %[1]s, %s)", sources[0], index)
	}
	var terms []string
	n := s.perPart(v.Type)
	for first := 0; first < len(sources); first += 2 {
		pairBits := int(s.f.Lanes) - 2*n
		wanted := fmt.Sprintf("(%s)((%s & %d) == %d)", kindOf(v.Type).name, index, pairBits, first*n)
		terms = append(terms, fmt.Sprintf("ZX_PERMUTE(%s, %s, %s) & %s", sources[first], sources[first+1], index, wanted))
	}
	return strings.Join(terms, " | ")
}

// comparisons have C's operator and AVX-512's code.
var comparisons = map[ir.Op]struct {
	operator string
	code     int
}{
	ir.Eq: {"==", 0}, ir.Ne: {"!=", 4}, ir.ULt: {"<", 1}, ir.ULe: {"<=", 2}, ir.SLt: {"<", 1}, ir.SLe: {"<=", 2},
	ir.FEq: {"==", 0}, ir.FNe: {"!=", 4}, ir.FLt: {"<", 17}, ir.FLe: {"<=", 18},
}

func (s scope) compare(v *ir.Value, result string, i int) string {
	kind := kindOf(v.Args[0].Type)
	c := comparisons[v.Op]
	if x := v.Args[0]; (v.Op == ir.Eq || v.Op == ir.Ne) && x.Op == ir.And && v.Args[1].Is(0) && x.Type.Size() >= 4 {
		mnemonic := map[ir.Op]string{ir.Eq: "ptestnm", ir.Ne: "ptestm"}[v.Op] + strings.TrimPrefix(kind.compare, "cmp")
		return fmt.Sprintf("ZX_TEST(%s, %s, %s, %s, %s)", mnemonic, result, s.part(x.Args[0], i), c.operator, s.part(x.Args[1], i))
	}
	macro, mnemonic, as := "ZX_COMPARE", "u"+kind.compare, kind.name
	switch {
	case !v.Op.IsIntComparison():
		macro, mnemonic = "ZX_COMPARE_FLOATS", kind.compare
	case v.Op.IsSigned():
		mnemonic, as = kind.compare, kind.signed
	}
	x := "(" + as + ")" + s.part(v.Args[0], i)
	y := "(" + as + ")" + s.part(v.Args[1], i)
	return fmt.Sprintf("%s(%s, %s, %d, %s, %s, %s)", macro, mnemonic, result, c.code, x, c.operator, y)
}

// floatNames returns x86's suffix for a vector of floats, and C's for a scalar.
func floatNames(t ir.Type) (x86, c string) {
	if t.Lane() == ir.F32 {
		return "ps", "f"
	}
	return "pd", ""
}

func (s scope) vectorSelect(v *ir.Value, i int) string {
	kind := kindOf(v.Type)
	condition := v.Args[0]
	yes := s.part(v.Args[1], i)
	no := s.part(v.Args[2], i)
	if !condition.Type.IsVector() {
		return fmt.Sprintf("%s ? %s : %s", s.operand(condition), yes, no)
	}
	if condition.Op == ir.FLt && condition.Args[0].Type == v.Type {
		suffix, _ := floatNames(v.Type)
		switch less, more := s.part(condition.Args[0], i), s.part(condition.Args[1], i); {
		case yes == less && no == more:
			return fmt.Sprintf("ZX_EXTREME(min, %s, %s, %s, <, %s)", suffix, kind.signed, yes, no)
		case yes == more && no == less:
			return fmt.Sprintf("ZX_EXTREME(max, %s, %s, %s, >, %s)", suffix, kind.signed, yes, no)
		}
	}
	return fmt.Sprintf("ZX_SELECT(%s, %s, %s, %s, %s)", kind.blend, kind.signed, s.lanesFor(condition, v.Type, i), yes, no)
}

func (s scope) vectorMaths(v *ir.Value, i int) string {
	args := make([]string, len(v.Args))
	for n, arg := range v.Args {
		args[n] = s.part(arg, i)
	}
	name := kindOf(v.Type).name
	s.callsMaths = true
	x86, c := floatNames(v.Type)
	if symbol := s.options.VectorFunction(v.Name+c, s.perPart(v.Type), len(args)); symbol != "" {
		s.declare(symbol, fmt.Sprintf("%s %s(%[1]s%[3]s) __attribute__((const));\n", name, symbol, strings.Repeat(", "+name, len(args)-1)))
		return symbol + "(" + strings.Join(args, ", ") + ")"
	}
	return fmt.Sprintf("ZX_%s(%s, %s, %s, %s)", v.Name, x86, c, name, strings.Join(args, ", "))
}
