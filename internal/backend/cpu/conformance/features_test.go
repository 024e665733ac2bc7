package conformance

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// No peer runs what this file tests, so its values are worked out from the specifications.

func expectWords(t *testing.T, p runner.Program, kernel string, want func(id int) int) {
	t.Helper()
	for id, got := range wordsOf(run(t, p, small(kernel, 2))) {
		if got != uint32(want(id)) {
			t.Errorf("%s: work-item %d gave %d; want %d", kernel, id, int32(got), want(id))
		}
	}
}

func TestRecursionFunctionPointersAndTheCLibrary(t *testing.T) {
	next := func(id, by int) int { return id&^7 + (id+by)%8 }
	for _, m := range []mode{widest, plain, checked} {
		t.Run(string(m), func(t *testing.T) {
			p := m.build(t, testenv.Fixture(t, "checks/runtime.spv"))
			expectWords(t, p, "recursion", func(id int) int { return int(math.Round(math.Pow(math.Phi, float64(id)) / math.Sqrt(5))) })
			expectWords(t, p, "barrier_in_recursion", func(id int) int { return 3000 + 4*next(id, 2) })
			expectWords(t, p, "barrier_behind_pointer", func(id int) int { return []int{1000 + 2*next(id, 1), -id}[id/8] })
			expectWords(t, p, "containers", func(id int) int { return id * id })
			_, err := runner.Once(p, small("thrown", 1))
			expectError(t, err, "the C++ library threw out_of_range")
			expectWords(t, p, "c_library", func(id int) int { return 2*id + 256 + 2*id })
		})
	}
}

func TestSingleInstructions(t *testing.T) {
	type values = func(a *assembly, p params, id string) string
	i32 := func(a *assembly, n int) string { return a.constant("i32", uint64(uint32(n))) }
	binary := func(op string, x, y int) values {
		return func(a *assembly, _ params, id string) string {
			return a.op(op, "i32", a.op("IAdd", "i32", id, i32(a, x)), i32(a, y))
		}
	}
	space := func(class string, pointer func(*assembly, params) string) values {
		return func(a *assembly, p params, _ string) string {
			cast := a.op("GenericCastToPtrExplicit", "bytes", pointer(a, p), class)
			return a.op("Select", "i32", a.op("INotEqual", "bool", a.op("ConvertPtrToU", "i64", cast), a.constant("i64", 0)), "%one %zero")
		}
	}
	shared := func(op, start string, operand values) values {
		return func(a *assembly, p params, id string) string {
			a.do("OpStore", p.scratch, a.op("ConvertSToF", "f32", start), "\nOpControlBarrier %two %two %zero")
			a.op(op, "f32", p.scratch, "%two %zero", a.op("ConvertSToF", "f32", operand(a, p, id)))
			a.do("OpControlBarrier %two %two %zero")
			return a.op("ConvertFToS", "i32", a.op("Load", "f32", p.scratch))
		}
	}
	ternary := func(table int) values {
		return func(a *assembly, _ params, id string) string {
			return a.op("BitwiseFunctionINTEL", "i32", id, i32(a, 0x1234_5673), i32(a, -0x0f0f_0f0b), i32(a, table))
		}
	}
	always := func(n int) func(int) int { return func(int) int { return n } }
	out, scratch := func(_ *assembly, p params) string { return p.out }, func(_ *assembly, p params) string { return p.scratch }
	own := func(a *assembly, _ params) string { return a.variable(4) }
	cases := map[string]struct {
		value values
		want  func(id int) int
	}{
		"smod":               {binary("SMod", -8, 5), func(id int) int { return (id + 2) % 5 }},
		"smod_negative":      {binary("SMod", 0, -5), func(id int) int { return (id+4)%5 - 4 }},
		"least_by_minus_one": {binary("SDiv", math.MinInt32+1, -1), func(id int) int { return math.MaxInt32 - id }},
		"wrapping_add":       {binary("IAdd", math.MaxInt32, 1), func(id int) int { return math.MinInt32 + id }},
		"signed_dot":         {binary("SDot", 0x01_02_ff_00, 0x03_fe_04_05), func(id int) int { return 3 - 4 - 4 + 5*id }},
		"unsigned_dot":       {binary("UDot", 0x01_02_ff_00, 0x03_fe_04_05), func(id int) int { return 3 + 508 + 1020 + 5*id }},
		"mixed_dot":          {binary("SUDot", 0x01_02_ff_00, 0x03_fe_04_05), func(id int) int { return 3 + 508 - 4 + 5*id }},
		"saturated_dot": {func(a *assembly, _ params, id string) string {
			return a.op("SDotAccSat", "i32", id, "%two", i32(a, math.MaxInt32-9))
		}, func(id int) int { return min(math.MaxInt32-9+2*id, math.MaxInt32) }},
		// LLVM leaves i1 in conversions and in the bitcasts of masks.
		"truncated_to_bool": {func(a *assembly, _ params, id string) string {
			return a.op("Select", "i32", a.op("UConvert", "bool", id), "%one %zero")
		}, func(id int) int { return id % 2 }},
		"bool_extended_to_bool": {func(a *assembly, _ params, id string) string {
			return a.op("UConvert", "i32", a.op("SConvert", "bool", a.op("ULessThan", "bool", id, "%three")))
		}, func(id int) int { return 1 - min(id/3, 1) }},
		"bit_of_a_mask": {func(a *assembly, _ params, id string) string {
			a.declare("%mask = OpTypeVector %bool 8")
			mask := a.op("Bitcast", "mask", a.op("UConvert", "i8", id))
			return a.op("Select", "i32", a.op("CompositeExtract", "bool", mask, "1"), "%one %zero")
		}, func(id int) int { return id / 2 % 2 }},
		"reverse": {func(a *assembly, _ params, id string) string { return a.op("BitReverse", "i32", id) },
			func(id int) int { return id&1<<31 | id&2<<29 | id&4<<27 | id&8<<25 }},
		"field": {func(a *assembly, _ params, id string) string {
			return a.op("BitFieldSExtract", "i32", a.op("BitFieldInsert", "i32", i32(a, -1), id, i32(a, 5), "%three"), i32(a, 4), i32(a, 4))
		}, func(id int) int { return int(int8(id<<5)>>4) + 1 }},
		// The specification's own example: table 0xca is (A & ~C) | (B & C).
		"ternary_select": {ternary(0xca), func(id int) int { return id&^-0x0f0f_0f0b | 0x1234_5673&-0x0f0f_0f0b }},
		"ternary_xor":    {ternary(0xaa ^ 0xcc ^ 0xf0), func(id int) int { return id ^ 0x1234_5673 ^ -0x0f0f_0f0b }},
		"ilogb": {func(a *assembly, _ params, id string) string {
			return a.op("ExtInst", "i32", "%std ilogb", a.op("ConvertSToF", "f32", a.op("ShiftLeftLogical", "i32", "%three", id)))
		}, func(id int) int { return id + 1 }},
		"specialised_sum": {func(a *assembly, _ params, id string) string {
			a.declare("%five = OpSpecConstant %i32 5\n%fifteen = OpSpecConstantOp %i32 OpIMul %five %three")
			a.declare("%more = OpSpecConstantOp %bool OpSGreaterThan %fifteen %five\n%chosen = OpSpecConstantOp %i32 OpSelect %more %fifteen %one")
			return a.op("IAdd", "i32", id, "%chosen")
		}, func(id int) int { return id + 15 }},
		"undominated_use": {func(a *assembly, _ params, id string) string {
			loop := a.fresh()
			odd := a.fresh()
			next := a.fresh()
			after := a.fresh()
			iterations := a.variable(4)
			a.do("OpStore", iterations, "%one\nOpBranch", loop)
			a.label(loop)
			iteration := a.op("Load", "i32", iterations)
			a.do("OpBranchConditional", a.op("IEqual", "bool", iteration, "%two"), next, odd)
			a.label(odd)
			last := a.op("IMul", "i32", id, iteration)
			a.do("OpBranch", next)
			a.label(next)
			a.do("OpStore", iterations, a.op("IAdd", "i32", iteration, "%one"))
			a.do("OpBranchConditional", a.op("IEqual", "bool", iteration, "%two"), after, loop)
			a.label(after)
			return last
		}, func(id int) int { return id }},
		"decoration_group": {func(a *assembly, _ params, id string) string {
			narrow := a.op("UConvert", "i8", a.op("IMul", "i32", id, i32(a, 20)))
			a.declare("OpDecorate %group SaturatedConversion\n%group = OpDecorationGroup\nOpGroupDecorate %group", narrow)
			return a.op("UConvert", "i32", narrow)
		}, func(id int) int { return min(20*id, 255) }},
		"global_is_global": {space("CrossWorkgroup", out), always(1)}, "global_is_local": {space("Workgroup", out), always(0)},
		"local_is_local": {space("Workgroup", scratch), always(1)}, "local_is_private": {space("Function", scratch), always(0)},
		"private_is_private": {space("Function", own), always(1)}, "private_is_global": {space("CrossWorkgroup", own), always(0)},
		"float_add": {shared("AtomicFAddEXT", "%one", binary("IAdd", 0, 0)), func(id int) int { return 1 + 28 + id/8*64 }},
		"float_min": {shared("AtomicFMinEXT", "%three", binary("ISub", 0, 4)), func(id int) int { return []int{-4, 3}[id/8] }},
		"float_max": {shared("AtomicFMaxEXT", "%three", binary("ISub", 0, 9)), func(id int) int { return []int{3, 6}[id/8] }},
		"group_product": {func(a *assembly, _ params, _ string) string { return a.op("GroupIMulKHR", "i32", "%two 2 %three") },
			func(id int) int { return int(math.Pow(3, float64(id%8))) }},
	}
	a := &assembly{}
	for name, c := range cases {
		a.kernel(name, func(p params) {
			id := a.builtin("GlobalInvocationId", 0)
			a.do("OpStore", a.at(p.out, "i32", id), c.value(a, p, a.op("UConvert", "i32", id)))
		})
	}
	for _, m := range []mode{widest, scalar} {
		p := m.build(t, a.bytes())
		for name, c := range cases {
			expectWords(t, p, name, c.want)
		}
	}
}

// The specification defines a function's table as its result for 0xaa, 0xcc and 0xf0.
func TestEveryTernaryBitwiseFunctionGivesItsOwnTable(t *testing.T) {
	const tables = 256
	for _, lane := range []string{"i8", "i16", "i32", "i64"} {
		t.Run(lane, func(t *testing.T) {
			size := 2 * sizes[lane]
			a := &assembly{}
			a.declare("%pair = OpTypeVector %" + lane + " 2")
			a.kernel("k", func(p params) {
				load := func(i uint64) string { return a.op("ExtInst", "pair", "%std vloadn", a.constant("i64", i), p.in, "2") }
				x, y, z := load(0), load(1), load(2)
				for table := range uint64(tables) {
					result := a.op("BitwiseFunctionINTEL", "pair", x, y, z, a.constant("i32", table))
					a.op("ExtInst", "void", "%std vstoren", result, a.constant("i64", table), p.out)
				}
			})
			job := small("k", 1)
			job.GroupSize[0] = 1
			job.Args[0].Buffer = make([]byte, tables*size)
			job.Args[1].Buffer = slices.Concat(slices.Repeat([]byte{0xaa}, size), slices.Repeat([]byte{0xcc}, size), slices.Repeat([]byte{0xf0}, size))
			got := run(t, widest.build(t, a.bytes()), job)
			for table := range tables {
				if result := got[table*size:][:size]; !slices.Equal(result, slices.Repeat([]byte{byte(table)}, size)) {
					t.Errorf("table %#02x gave %x", table, result)
				}
			}
		})
	}
}

func TestATernaryBitwiseFunctionNeedsAConstantTableOfEightBits(t *testing.T) {
	for _, table := range []func(*assembly, params) string{
		func(_ *assembly, p params) string { return p.n },
		func(a *assembly, _ params) string { return a.constant("i32", 0x100) },
	} {
		a := &assembly{}
		a.kernel("k", func(p params) {
			a.do("OpStore", p.out, a.op("BitwiseFunctionINTEL", "i32", "%one %two %three", table(a, p)))
		})
		_, err := widest.tryBuild(t, a.bytes())
		expectError(t, err, "its lookup table is not a constant from 0 to 255")
	}
}

func TestGeometricFunctionsNeitherOverflowNorUnderflow(t *testing.T) {
	a := &assembly{}
	a.declare("%pair = OpTypeVector %f64 2")
	a.kernel("k", func(p params) {
		id := a.builtin("GlobalInvocationId", 0)
		v := a.op("ExtInst", "pair", "%std vloadn", id, p.in, "2")
		unit := a.op("CompositeExtract", "f64", a.op("ExtInst", "pair", "%std normalize", v), "1")
		a.op("ExtInst", "void", "%std vstoren", a.op("CompositeConstruct", "pair", a.op("ExtInst", "f64", "%std length", v), unit), id, p.out)
	})
	job := small("k", 1)
	job.GroupSize[0] = 4
	job.Args[1].Buffer = bytesOf(3, 4, 3*0x1p1000, -4*0x1p1000, 3*0x1p-1000, 4*0x1p-1000, 1, math.Inf(-1))
	if got, want := run(t, widest.build(t, a.bytes()), job), bytesOf(5, 0.8, 5*0x1p1000, -0.8, 5*0x1p-1000, 0.8, math.Inf(1), -1); !slices.Equal(got, want) {
		t.Errorf("got %x; want %x", got, want)
	}
}

func TestPrintfTakesVectors(t *testing.T) {
	const format = "%v4hlx|%+.1v2hlf|%v2hhd|%5s\n\x00"
	a := &assembly{}
	a.declare("%words = OpTypeVector %i32 4\n%reals = OpTypeVector %f32 2\n%small = OpTypeVector %i8 2")
	a.kernel("k", func(p params) {
		vector := func(t, lane string, bits ...uint64) string {
			var lanes []string
			for _, b := range bits {
				lanes = append(lanes, a.constant(lane, b))
			}
			return a.op("CompositeConstruct", t, lanes...)
		}
		a.op("ExtInst", "i32", "%std printf", p.in, vector("words", "i32", 1, 255, 0, 1<<31), vector("reals", "f32", 0x3fc00000, 0xc0000000),
			vector("small", "i8", 255, 7), a.at(p.in, "i8", a.constant("i64", uint64(len(format)))))
	})
	job := small("k", 1)
	job.GroupSize[0] = 1
	job.Args[1].Buffer = []byte(format + "ab\x00")
	p := widest.build(t, a.bytes())
	if got, want := testenv.Stdout(t, func() { run(t, p, job) }), "1,ff,0,80000000|+1.5,-2.0|-1,7|   ab\n"; got != want {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestBuildLogSaysHowEachKernelRuns(t *testing.T) {
	for range 2 { // built, and from the cache
		log := widest.build(t, testenv.Fixture(t, "checks/runtime.spv")).Log()
		for _, file := range []string{"control", "barriers"} {
			log += widest.build(t, compiled(t, file, "llvm.O2")).Log()
		}
		if !regexp.MustCompile(`"rows_along_x" runs \d+ work-items at a time, along y`).MatchString(log) {
			t.Errorf("rows_along_x has its lanes along x:\n%s", log)
		}
		for kernel, how := range map[string]string{
			"recursion": `one work-item at a time: "fibonacci(int)" is recursive`, "c_library": "one work-item at a time: it calls malloc",
			"two_entries": "one work-item at a time: it has a loop with several entries",
		} {
			if want := fmt.Sprintf("kernel %q runs %s", kernel, how); !strings.Contains(log, want) {
				t.Errorf("the log lacks %q:\n%s", want, log)
			}
		}
		for _, kernel := range []string{"branches", "loops", "neighbours", "ids"} {
			if !strings.Contains(log, `"`+kernel+`" runs`) || strings.Contains(log, `"`+kernel+`" runs one`) {
				t.Errorf("%s was not vectorized:\n%s", kernel, log)
			}
		}
	}
}

// LLVM lifts a division above the test of its divisor.
func TestADivisionByZeroFailsOnlyWhereItIsUsed(t *testing.T) {
	a := &assembly{}
	for _, divisor := range []string{"own", "shared"} {
		for guard, test := range map[string]string{"guarded": "INotEqual", "unguarded": "UGreaterThanEqual"} {
			for _, use := range []string{"stored", "passed"} {
				a.kernel(divisor+" "+guard+" "+use, func(p params) {
					id := a.builtin("GlobalInvocationId", 0)
					d := a.op("ISub", "i32", p.n, p.n)
					if divisor == "own" {
						d = a.op("BitwiseAnd", "i32", a.op("UConvert", "i32", id), "%three")
					}
					hundred := a.constant("i32", 100)
					choice := a.fresh()
					then := a.fresh()
					after := a.fresh()
					early := a.op("IAdd", "i32", a.op("SDiv", "i32", hundred, d), a.op("UMod", "i32", hundred, d))
					a.do("OpBranch", choice)
					a.label(choice)
					cell := a.at(p.out, "i32", id)
					result := a.op("IMul", "i32", early, "%two")
					safe := a.op(test, "bool", d, "%zero")
					if use == "stored" {
						a.do("OpStore", cell, "%one\nOpBranchConditional", safe, then, after)
						a.label(then)
						a.do("OpStore", cell, result, "\nOpBranch", after)
						a.label(after)
						return
					}
					a.do("OpBranchConditional", safe, after, then)
					a.label(then)
					a.do("OpBranch", after)
					a.label(after)
					a.do("OpStore", cell, a.op("Phi", "i32", result, choice, "%one", then))
				})
			}
		}
	}
	for _, m := range []mode{widest, scalar, plain, checked} {
		t.Run(string(m), func(t *testing.T) {
			p := m.build(t, a.bytes())
			for _, use := range []string{"stored", "passed"} {
				expectWords(t, p, "own guarded "+use, func(id int) int { return []int{1, 200, 100, 68}[id%4] })
				expectWords(t, p, "shared guarded "+use, func(int) int { return 1 })
				for _, divisor := range []string{"own", "shared"} {
					_, err := runner.Once(p, small(divisor+" unguarded "+use, 2))
					expectError(t, err, "integer division by zero")
				}
			}
		})
	}
}
