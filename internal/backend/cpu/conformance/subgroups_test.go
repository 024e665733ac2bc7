package conformance

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
)

// lane is one work-item in the model of a sub-group.
type lane struct {
	number, subgroup, size int
	inputs                 []uint32 // of all the work-items of its sub-group
}

// takesPart says whether a work-item reaches the collectives, which are under a divergent branch.
func takesPart(input uint32) bool { return input%4 != 0 }

// active returns the inputs of the lanes from first to last that take part.
func (l lane) active(first, last int) []uint32 {
	inputs := slices.Clone(l.inputs[first:min(last+1, len(l.inputs))])
	return slices.DeleteFunc(inputs, func(input uint32) bool { return !takesPart(input) })
}

// treeSum adds the inputs of so many lanes as floats, in the order that the manual gives.
func (l lane) treeSum(first, count int) float32 {
	switch {
	case first >= len(l.inputs):
		return 0
	case count == 1:
		return float32(sumOf(l.active(first, first)))
	}
	return l.treeSum(first, count/2) + l.treeSum(first+count/2, count/2)
}

func sumOf(inputs []uint32) (total uint64) {
	for _, input := range inputs {
		total += uint64(input)
	}
	return total
}

// collectiveCase has the assembly of an i32 from a work-item's input, and the value that the specification gives it.
type collectiveCase struct {
	name  string
	value func(a *assembly, x string) string
	want  func(l lane) uint32
}

const subgroupScope = "%three"

func narrowBuiltin(name string) func(*assembly, string) string {
	return func(a *assembly, _ string) string { return a.op("UConvert", "i32", a.builtin(name, 0)) }
}

var collectiveCases = []collectiveCase{
	{"lane", narrowBuiltin("SubgroupLocalInvocationId"), func(l lane) uint32 { return uint32(l.number) }},
	{"id", narrowBuiltin("SubgroupId"), func(l lane) uint32 { return uint32(l.subgroup) }},
	{"size", narrowBuiltin("36"), func(l lane) uint32 { return uint32(len(l.inputs)) }}, // SubgroupSize, whose name an execution mode has too
	{"largest size", narrowBuiltin("SubgroupMaxSize"), func(l lane) uint32 { return uint32(l.size) }},
	{"sum", func(a *assembly, x string) string { return a.op("GroupNonUniformIAdd", "i32", subgroupScope, "0", x) },
		func(l lane) uint32 { return uint32(sumOf(l.active(0, l.size))) }},
	{"sum of a cluster", func(a *assembly, x string) string {
		return a.op("GroupNonUniformIAdd", "i32", subgroupScope, "3", x, a.constant("i32", 4))
	}, func(l lane) uint32 { return uint32(sumOf(l.active(l.number&^3, l.number|3))) }},
	{"inclusive maximum", func(a *assembly, x string) string { return a.op("GroupNonUniformUMax", "i32", subgroupScope, "1", x) },
		func(l lane) uint32 { return slices.Max(l.active(0, l.number)) }},
	{"exclusive sum of 64 bits", func(a *assembly, x string) string {
		total := a.op("GroupNonUniformIAdd", "i64", subgroupScope, "2", a.op("UConvert", "i64", x))
		return a.op("UConvert", "i32", a.op("ShiftRightLogical", "i64", total, a.constant("i64", 16)))
	}, func(l lane) uint32 { return uint32(sumOf(l.active(0, l.number-1)) >> 16) }},
	{"exclusive minimum of bytes", func(a *assembly, x string) string {
		return a.op("SConvert", "i32", a.op("GroupNonUniformSMin", "i8", subgroupScope, "2", a.op("UConvert", "i8", x)))
	}, func(l lane) uint32 {
		least := int8(math.MaxInt8)
		for _, input := range l.active(0, l.number-1) {
			least = min(least, int8(input))
		}
		return uint32(least)
	}},
	{"sum of doubles", func(a *assembly, x string) string {
		total := a.op("GroupNonUniformFAdd", "f64", subgroupScope, "0", a.op("ConvertUToF", "f64", x))
		return a.op("UConvert", "i32", a.op("ConvertFToU", "i64", total))
	}, func(l lane) uint32 { return uint32(sumOf(l.active(0, l.size))) }},
	{"sum of floats, as a tree", func(a *assembly, x string) string {
		return a.op("Bitcast", "i32", a.op("GroupNonUniformFAdd", "f32", subgroupScope, "0", a.op("ConvertUToF", "f32", x)))
	}, func(l lane) uint32 { return math.Float32bits(l.treeSum(0, l.size)) }},
	{"first", func(a *assembly, x string) string {
		return a.op("GroupNonUniformBroadcastFirst", "i32", subgroupScope, x)
	},
		func(l lane) uint32 { return l.active(0, l.size)[0] }},
	{"shuffle from the next active lane", func(a *assembly, x string) string {
		words := a.fresh()
		a.declare(words, "= OpTypeVector %i32 4")
		active := a.op("GroupNonUniformBallot", words[1:], subgroupScope, a.op("IEqual", "bool", x, x))
		own := a.op("UConvert", "i32", a.builtin("SubgroupLocalInvocationId", 0))
		next := a.op("IAdd", "i32", own, "%one")
		isActive := a.op("GroupNonUniformBallotBitExtract", "bool", subgroupScope, active, next)
		return a.op("GroupNonUniformShuffle", "i32", subgroupScope, x, a.op("Select", "i32", isActive, next, own))
	}, func(l lane) uint32 {
		pair := l.active(l.number, l.number+1)
		return pair[len(pair)-1]
	}},
	{"counts in a divergent loop", func(a *assembly, x string) string {
		head, body, after, entry := a.fresh(), a.fresh(), a.fresh(), a.fresh()
		nextRest, nextTotal := a.fresh(), a.fresh()
		a.do("OpBranch", entry)
		a.label(entry)
		start := a.op("ShiftRightLogical", "i32", x, a.constant("i32", 27))
		a.do("OpBranch", head)
		a.label(head)
		rest := a.op("Phi", "i32", start, entry, nextRest, body)
		total := a.op("Phi", "i32", "%zero", entry, nextTotal, body)
		a.do("OpBranchConditional", a.op("INotEqual", "bool", rest, "%zero"), body, after)
		a.label(body)
		a.do(nextTotal, "= OpIAdd %i32", total, a.op("GroupNonUniformIAdd", "i32", subgroupScope, "0 %one"))
		a.do(nextRest, "= OpShiftRightLogical %i32", rest, "%one")
		a.do("OpBranch", head)
		a.label(after)
		return total
	}, func(l lane) (total uint32) {
		for _, other := range l.active(0, l.size) { // each counts in the iterations that both run
			total += uint32(bits.Len32(min(other, l.inputs[l.number]) >> 27))
		}
		return total
	}},
}

// collectivesKernel writes every case's value for each work-item that takes part. index assembles its linear id within the launch.
func collectivesKernel(a *assembly, name string, index func() string) {
	a.kernel(name, func(p params) {
		i := index()
		x := a.op("Load", "i32", a.at(p.in, "i32", i))
		then, after := a.fresh(), a.fresh()
		a.do("OpBranchConditional", a.op("INotEqual", "bool", a.op("BitwiseAnd", "i32", x, "%three"), "%zero"), then, after)
		a.label(then)
		first := a.op("IMul", "i64", i, a.constant("i64", uint64(len(collectiveCases))))
		for n, c := range collectiveCases {
			value := c.value(a, x)
			a.do("OpStore", a.at(p.out, "i32", a.plus(first, n)), value)
		}
		a.do("OpBranch", after)
		a.label(after)
	})
}

func collectivesModule() []byte {
	a := &assembly{}
	multiplyAdd := func(x, y, z string) string { return a.op("IAdd", "i64", a.op("IMul", "i64", x, y), z) }
	collectivesKernel(a, "by_axes", func() string {
		i := a.builtin("WorkgroupId", 0)
		for d := 2; d >= 0; d-- {
			i = multiplyAdd(i, a.builtin("WorkgroupSize", d), a.builtin("LocalInvocationId", d))
		}
		return i
	})
	collectivesKernel(a, "by_linear_id", func() string {
		i := a.builtin("WorkgroupId", 0)
		for d := range 3 {
			i = a.op("IMul", "i64", i, a.builtin("WorkgroupSize", d))
		}
		return a.op("IAdd", "i64", i, a.builtin("LocalInvocationIndex", 0))
	})
	return a.bytes()
}

func TestCollectivesFollowTheModel(t *testing.T) {
	type build struct {
		mode mode
		size int // or zero for the default
	}
	builds := []build{{widest, 0}, {widest, 8}, {bit256, 32}, {checked, 0}}
	if *thorough {
		builds = nil
		for _, m := range []mode{widest, bit256, bit128, scalar, plain, checked} {
			builds = append(builds, build{m, 0}, build{m, 8}, build{m, 32})
		}
	}
	code := collectivesModule()
	for _, b := range builds {
		t.Run(fmt.Sprint(b.mode, "/", b.size), func(t *testing.T) {
			size := 16
			if b.size != 0 {
				size = b.size
				t.Setenv(settings.SubgroupSize, fmt.Sprint(size))
			}
			p := b.mode.build(t, code)
			for _, shape := range [][3]int{{64, 1, 1}, {41, 1, 1}, {1, 1, 1}, {32, 3, 1}, {8, 5, 1}, {3, 3, 5}, {1, 20, 2}} {
				expectCollectives(t, p, "by_axes", shape, size)
				expectCollectives(t, p, "by_linear_id", shape, size)
			}
		})
	}
}

func expectCollectives(t *testing.T, p runner.Program, kernel string, shape [3]int, size int) {
	t.Helper()
	const groups = 3
	items := shape[0] * shape[1] * shape[2]
	source := rand.NewPCG(3, 4)
	inputs := make([]uint32, groups*items)
	for i := range inputs {
		inputs[i] = uint32(source.Uint64())
	}
	args := []runner.Arg{{Buffer: make([]byte, 4*len(inputs)*len(collectiveCases))}, {Buffer: bytesOf(inputs...)}, {Value: bytesOf[uint32](0)}, {Local: 4}}
	got := wordsOf(run(t, p, runner.Job{Kernel: kernel, Groups: [3]int{groups, 1, 1}, GroupSize: shape, Args: args}))
	for i, input := range inputs {
		local := i % items
		l := lane{number: local % size, subgroup: local / size, size: size}
		l.inputs = inputs[i-l.number:][:min(size, items-l.subgroup*size)]
		for n, c := range collectiveCases {
			want := uint32(0)
			if takesPart(input) {
				want = c.want(l)
			}
			if value := got[i*len(collectiveCases)+n]; value != want {
				t.Fatalf("%s in groups of %v: work-item %d has %d for the %s; want %d", kernel, shape, i, value, c.name, want)
			}
		}
	}
}

// Ids that are too large for the usual vectorized code must not split a sub-group.
func TestCollectivesWithLargeIDs(t *testing.T) {
	const items, offset = 8192, 1 << 31 // the last group starts there
	a := &assembly{}
	a.kernel("sum", func(p params) {
		then, after := a.fresh(), a.fresh()
		a.do("OpBranchConditional", a.op("IEqual", "bool", a.builtin("WorkgroupId", 0), a.constant("i64", offset/items)), then, after)
		a.label(then)
		total := a.op("GroupIAdd", "i64", subgroupScope, "0", a.builtin("GlobalInvocationId", 0))
		a.do("OpStore", a.at(p.out, "i64", a.builtin("LocalInvocationId", 0)), total)
		a.do("OpBranch", after)
		a.label(after)
	})
	args := []runner.Arg{{Buffer: make([]byte, 8*items)}, {Buffer: make([]byte, 4)}, {Value: bytesOf[uint32](0)}, {Local: 4}}
	job := row("sum", offset/items+1, items, args...)
	got := run(t, widest.build(t, a.bytes()), job)[:8*16]
	if want := bytesOf(slices.Repeat([]uint64{16*offset + 120}, 16)...); !slices.Equal(got, want) {
		t.Errorf("the sums are %x; want %x", got, want)
	}
}
