package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
)

// generator writes a random kernel that has no race and no undefined result. It
// favours what the vectorizer reasons about: indexes that rise from one work-item to
// the next and may wrap, and control flow that some work-items leave early.
type generator struct {
	*assembly
	*rand.Rand
	params
	item, items, localItem, localItems string
	variables                          map[string][]string
	array                              string
	loops                              [][2]string // where to continue and to break
	together, waits                    bool        // all work-items are here; the kernel may have barriers
	budget, records                    int
}

const (
	inputSize  = 1 << 13 // elements that an index may reach
	outputRows = 64
)

var (
	integers = []string{"i32", "i32", "i32", "i64", "i64", "i8", "i16"}
	numbers  = append([]string{"f32", "f64"}, integers...)
)

func (g *generator) one(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) number(t string) string {
	switch edge := uint64(1) << (8*sizes[t] - 1); {
	case t == "f32":
		return g.constant(t, uint64(math.Float32bits(float32(g.IntN(40)-20)/4)))
	case t == "f64":
		return g.constant(t, math.Float64bits(float64(g.IntN(40)-20)/4))
	case g.IntN(4) == 0:
		return g.constant(t, (edge<<g.IntN(2)-uint64(g.IntN(70)))&(2*edge-1))
	}
	return g.constant(t, []uint64{0, 1, 1, 2, 3, 4, 7, 8, 16, 31, 63, 64, 100}[g.IntN(13)])
}

func (g *generator) resize(t, x string) string { return g.op(g.one("UConvert", "SConvert"), t, x) }

// index returns an i64 below size, a power of two.
func (g *generator) index(depth int, size uint64) string {
	t := g.one("i32", "i32", "i64")
	x := g.value(t, depth)
	if g.IntN(3) == 0 {
		x = g.op("ExtInst", t, "%std s_clamp", x, g.constant(t, 0), g.constant(t, min(size-1, 90)))
	} else {
		x = g.op("BitwiseAnd", t, x, g.constant(t, size-1))
	}
	return g.resize("i64", x)
}

func (g *generator) value(t string, depth int) string {
	choice := g.IntN(12)
	switch {
	case depth <= 0 && choice < 3:
		return g.op("Load", t, g.one(g.variables[t]...))
	case depth <= 0 && choice < 5:
		return g.number(t)
	case choice == 0 && depth > 0:
		return g.op("Select", t, g.condition(depth-1), g.value(t, depth-1), g.value(t, depth-1))
	case t[0] == 'f':
		return g.real(t, depth)
	case depth <= 0 && choice < 7:
		return g.resize(t, g.one(g.n, g.builtin("GlobalInvocationId", 1)))
	case depth <= 0 && g.waits:
		return g.resize(t, g.builtin(g.one("GlobalInvocationId", "LocalInvocationId", "WorkgroupId"), 0))
	case depth <= 0:
		return g.resize(t, g.builtin("GlobalInvocationId", 0))
	case choice < 3:
		return g.load(t, depth)
	case choice == 3:
		return g.resize(t, g.value(g.one(integers...), depth-1))
	case choice == 4:
		divisor := g.op("BitwiseOr", t, g.value(t, g.IntN(depth)), g.constant(t, 1<<g.IntN(7)))
		return g.op(g.one("UDiv", "SDiv", "UMod", "SRem"), t, g.value(t, depth-1), divisor)
	case choice == 5:
		count := g.op("BitwiseAnd", t, g.one(g.number(t), g.number(t), g.value(t, 0)), g.constant(t, uint64(8*sizes[t]-1)))
		return g.op(g.one("ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"), t, g.value(t, depth-1), count)
	case choice == 6:
		return g.op("ExtInst", t, "%std", g.one("s_min", "u_max", "u_mul_hi", "s_add_sat"), g.value(t, depth-1), g.value(t, 0))
	case choice == 7 && g.IntN(3) == 0:
		x := g.op(g.one("ConvertFToS", "ConvertFToU"), t, g.value(g.one("f32", "f64"), depth-1))
		g.declare("OpDecorate", x, "SaturatedConversion")
		return x
	}
	return g.op(g.one("IAdd", "IAdd", "ISub", "IMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor"), t, g.value(t, depth-1), g.one(g.number(t), g.value(t, depth-1)))
}

func (g *generator) real(t string, depth int) string {
	switch choice := g.IntN(6); {
	case depth <= 0 || choice == 0:
		return g.op(g.one("ConvertSToF", "ConvertUToF"), t, g.value(g.one(integers...), depth-1))
	case choice == 1:
		return g.op("FConvert", t, g.value(g.one("f32", "f64"), depth-1))
	case choice == 2:
		return g.op("ExtInst", t, "%std", g.one("fabs", "floor", "sqrt", "rint"), g.value(t, depth-1))
	}
	return g.op(g.one("FAdd", "FSub", "FMul", "FDiv"), t, g.value(t, depth-1), g.value(t, depth-1))
}

func (g *generator) load(t string, depth int) string {
	switch g.IntN(4) {
	case 0:
		return g.resize(t, g.op("Load", "i32", g.at(g.array, "i32", g.index(depth-1, 8))))
	case 1: // fields of a record
		record := g.op("IMul", "i64", g.one(g.item, g.index(depth-1, inputSize/16)), g.constant("i64", []uint64{2, 3, 4, 8}[g.IntN(4)]))
		field := func() string { return g.op("Load", t, g.at(g.in, t, g.plus(record, g.IntN(5)))) }
		return g.op("ISub", t, field(), field())
	}
	return g.op("Load", t, g.at(g.in, t, g.index(depth-1, inputSize)))
}

func (g *generator) condition(depth int) string {
	t := g.one(numbers...)
	switch {
	case depth > 0 && g.IntN(4) == 0:
		return g.op(g.one("LogicalAnd", "LogicalOr", "LogicalNotEqual"), "bool", g.condition(depth-1), g.condition(depth-1))
	case t[0] == 'f':
		return g.op(g.one("FOrdLessThan", "FUnordGreaterThan", "FOrdNotEqual"), "bool", g.value(t, depth), g.value(t, 0))
	}
	return g.op(g.one("IEqual", "INotEqual", "SLessThan", "ULessThan", "SGreaterThan", "ULessThanEqual", "SGreaterThanEqual"), "bool", g.value(t, depth), g.value(t, 0))
}

// put writes the work-item's own cell in one of the rows, each of which holds one type.
func (g *generator) put(row int, t, x string) {
	if t[0] == 'f' { // NaNs differ in sign and payload
		x = g.op("Select", t, g.op("IsNan", "bool", x), g.constant(t, 0), x)
	}
	start := g.at(g.out, "i64", g.op("IMul", "i64", g.items, g.constant("i64", uint64(row))))
	g.do("OpStore", g.at(start, t, g.item), x)
}

func (g *generator) block(depth int) {
	for range 1 + g.IntN(4) {
		g.budget--
		if g.budget > 0 {
			g.statement(depth)
		}
	}
}

// apart generates what not all work-items may run.
func (g *generator) apart(body func()) {
	was := g.together
	g.together = false
	body()
	g.together = was
}

func (g *generator) jumpIf(condition, to string) {
	rest := g.fresh()
	g.do("OpBranchConditional", condition, to, rest)
	g.label(rest)
}

func (g *generator) statement(depth int) {
	kind := g.IntN(len(numbers))
	switch t, choice := numbers[kind], g.IntN(14); {
	case choice < 3 && depth > 0:
		g.branch(depth)
	case choice < 5 && depth > 0:
		g.loop(depth)
	case choice < 7 && len(g.loops) > 0:
		g.jumpIf(g.condition(1), g.loops[g.IntN(len(g.loops))][g.IntN(2)])
	case choice < 8 && g.together && g.waits:
		g.do("OpStore", g.at(g.scratch, "i32", g.localItem), g.value("i32", 1))
		g.do("OpControlBarrier %two %two %zero")
		g.do("OpStore", g.one(g.variables["i32"]...), g.op("Load", "i32", g.at(g.scratch, "i32", g.op("UMod", "i64", g.value("i64", 1), g.localItems))))
		g.do("OpControlBarrier %two %two %zero")
	case choice == 8:
		g.do("OpStore", g.at(g.array, "i32", g.index(1, 8)), g.value("i32", 1))
	case choice == 9 && g.IntN(3) == 0: // fields of a record, in four rows that only this statement has
		fields := uint64(2 + g.IntN(3))
		values := []string{g.value(t, 1), g.value(t, 1), g.value(t, 0), g.value(t, 0)}
		if t[0] == 'f' {
			return
		}
		start := g.at(g.out, "i64", g.op("IMul", "i64", g.items, g.constant("i64", 28+uint64(g.records*4))))
		g.records++
		if g.records <= 9 {
			record := g.op("IMul", "i64", g.item, g.constant("i64", fields))
			for i := g.IntN(2); i < int(fields); i++ {
				g.do("OpStore", g.at(start, t, g.plus(record, i)), values[i])
			}
		}
	case choice == 9:
		g.put(2*kind+g.IntN(2), t, g.value(t, 2))
	case choice == 10:
		cell := g.at(g.out, "i64", g.op("IMul", "i64", g.items, g.constant("i64", outputRows)))
		which := g.IntN(5) // each has eight cells of its own
		g.op([]string{"AtomicIAdd", "AtomicSMin", "AtomicUMax", "AtomicXor", "AtomicSMax"}[which], "i32",
			g.at(cell, "i32", g.plus(g.index(0, 8), 8*which)), "%one %zero", g.value("i32", 1))
	default:
		g.do("OpStore", g.one(g.variables[t]...), g.value(t, 1+g.IntN(3)))
	}
}

func (g *generator) branch(depth int) {
	arms := []string{g.fresh(), g.fresh(), g.fresh()}
	after := g.fresh()
	if g.IntN(4) == 0 {
		g.do("OpSwitch", g.op("BitwiseAnd", "i32", g.value("i32", 1), "%three"), arms[0], "1", arms[1], "2", arms[2])
	} else {
		arms = arms[:2]
		g.do("OpBranchConditional", g.condition(2), arms[0], arms[1])
	}
	for _, arm := range arms {
		g.label(arm)
		g.apart(func() { g.block(depth - 1) })
		if !g.waits && g.IntN(12) == 0 {
			g.do("OpReturn")
		} else {
			g.do("OpBranch", after)
		}
	}
	g.label(after)
}

func (g *generator) loop(depth int) {
	counter := g.variable(4)
	head := g.fresh()
	next := g.fresh()
	after := g.fresh()
	uniform := g.together && g.IntN(2) == 0
	limit := g.n
	if !uniform {
		limit = g.value("i32", 1)
	}
	g.do("OpStore", counter, "%zero\nOpBranch", head)
	g.label(head)
	iteration := g.op("Load", "i32", counter)
	g.jumpIf(g.op("UGreaterThanEqual", "bool", iteration, g.op("BitwiseAnd", "i32", limit, g.constant("i32", 7))), after)
	g.do("OpStore", g.one(g.variables["i32"]...), g.op("IAdd", "i32", iteration, g.value("i32", 0)))
	if uniform {
		g.block(depth - 1)
	} else {
		g.loops = append(g.loops, [2]string{next, after})
		g.apart(func() { g.block(depth - 1) })
		g.loops = g.loops[:len(g.loops)-1]
	}
	g.do("OpBranch", next)
	g.label(next)
	g.do("OpStore", counter, g.op("IAdd", "i32", iteration, "%one"), "\nOpBranch", head)
	g.label(after)
}

func (g *generator) body(p params) {
	g.params = p
	g.together = true
	g.waits = g.IntN(3) == 0
	g.budget = 14
	g.records = 0
	g.variables = map[string][]string{}
	linear := func(id, size string) (index, count string) {
		width := g.builtin(size, 0)
		return g.op("IAdd", "i64", g.op("IMul", "i64", g.builtin(id, 1), width), g.builtin(id, 0)), g.op("IMul", "i64", width, g.builtin(size, 1))
	}
	g.item, g.items = linear("GlobalInvocationId", "GlobalSize")
	g.localItem, g.localItems = linear("LocalInvocationId", "WorkgroupSize")
	g.array = g.variable(32)
	for i := range 8 {
		g.do("OpStore", g.at(g.array, "i32", g.constant("i64", uint64(i))), g.n)
	}
	for _, t := range numbers {
		v := g.variable(sizes[t])
		g.variables[t] = append(g.variables[t], v)
		g.do("OpStore", v, g.number(t))
	}
	for g.budget > 0 {
		g.block(3)
	}
	for i, t := range numbers {
		g.put(2*len(numbers)+i, t, g.op("Load", t, g.variables[t][i-slices.Index(numbers, t)]))
	}
}

func TestRandomKernelsGiveTheSameVectorizedAsUnoptimised(t *testing.T) {
	const kernels = 8
	seeds := []uint64{6, 24, 25, 26} // 6 has a loop that exits to the join of a branch, and 24 crashes gcc 12 without ZX_OPAQUE
	if *thorough {
		seeds = nil
		for seed := range uint64(120) {
			seeds = append(seeds, seed)
		}
	}
	for _, seed := range seeds {
		m := []mode{widest, bit256, bit128}[seed%3]
		t.Run(fmt.Sprintf("seed %d/%s", seed, m), func(t *testing.T) {
			g := &generator{assembly: &assembly{}, Rand: rand.New(rand.NewPCG(seed, 0))}
			for k := range kernels {
				g.kernel(fmt.Sprint("k", k), g.body)
			}
			in := make([]uint64, inputSize)
			for i := range in {
				in[i] = g.Uint64() >> (g.IntN(8) * 8)
			}
			tried := m.build(t, g.bytes())
			reference := plain.build(t, g.bytes())
			for k := range kernels {
				for _, shape := range [][4]int{{5, 1, 64, 1}, {3, 2, 21, 2}, {7, 1, 1, 3}} {
					items := shape[0] * shape[1] * shape[2] * shape[3]
					job := runner.Job{Kernel: fmt.Sprint("k", k), Groups: [3]int{shape[0], shape[1], 1}, GroupSize: [3]int{shape[2], shape[3], 1}, Args: []runner.Arg{
						{Buffer: make([]byte, 8*items*outputRows+160)}, {Buffer: bytesOf(in...)}, {Value: bytesOf(uint32(g.IntN(80)))}, {Local: 256},
					}}
					got := run(t, tried, job)
					want := run(t, reference, job)
					for i := range want {
						if got[i] != want[i] {
							t.Errorf("%s in %v: row %d, byte %d is %#x; want %#x", job.Kernel, shape, i/(8*items), i%(8*items), got[i], want[i])
							break
						}
					}
				}
			}
		})
	}
}
