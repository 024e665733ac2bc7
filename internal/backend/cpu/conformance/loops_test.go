package conformance

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
)

// counted is a loop of the kind that is strip-mined:
//
//	for (i = n; i TEST bound; i += step) cells[index(i, to)] += 3*cells[index(i, from)] + i
//
// The counter and the indexes wrap, and an iteration may read what an earlier one wrote.
type counted struct {
	t           string // the counter's type
	test        string
	swapped     bool // the test has the bound first
	last        bool // it comes after the body
	bound, step uint64
	to, from    place
}

// place is an index: the counter times a factor plus an offset, in a narrow type,
// perhaps divided, and extended.
type place struct {
	t              string
	factor, offset uint64
	signed         bool
	division       string // an instruction, or ""
	divisor        uint64 // plus the low bit of n, so that it is no constant
}

func (p place) at(i uint64, n uint32) uint64 {
	signed := p.division == "SDiv" || p.division == "SRem"
	x := int64(extend(p.t, i*p.factor+p.offset, signed))
	y := int64(extend(p.t, p.divisor+uint64(n&1), signed))
	switch p.division {
	case "UDiv", "SDiv":
		x += x / y
	case "UMod", "SRem":
		x %= y
	}
	return extend(p.t, uint64(x), p.signed)
}

const cellCount, mostIterations = 1 << 17, 400

func extend(t string, n uint64, signed bool) uint64 {
	shift := 64 - 8*sizes[t]
	if signed {
		return uint64(int64(n<<shift) >> shift)
	}
	return n << shift >> shift
}

func (c counted) goesOn(i uint64) bool {
	x := extend(c.t, i, c.test[0] == 'S')
	y := extend(c.t, c.bound, c.test[0] == 'S')
	if c.swapped {
		x, y = y, x
	}
	outcomes := map[string]bool{
		"INotEqual": x != y, "ULessThan": x < y, "ULessThanEqual": x <= y, "SLessThan": int64(x) < int64(y), "SLessThanEqual": int64(x) <= int64(y),
	}
	return outcomes[c.test]
}

// model runs the loop in Go. It returns how many iterations there were, or -1 for too many.
func (c counted) model(cells []uint32, n uint32) int {
	cell := func(p place, i uint64) *uint32 {
		return &cells[cellCount/2+p.at(extend(c.t, i, false), n)]
	}
	i := uint64(int32(n))
	for iteration := range mostIterations {
		if (iteration > 0 || !c.last) && !c.goesOn(i) {
			return iteration
		}
		*cell(c.to, i) += 3**cell(c.from, i) + uint32(extend(c.t, i, true))
		i += c.step
	}
	return -1
}

func (c counted) assemble(a *assembly, p params, leavesIfTrue bool) {
	number := func(t string, n uint64) string { return a.constant(t, extend(t, n, false)) }
	counter := a.variable(8)
	head := a.fresh()
	body := a.fresh()
	after := a.fresh()
	test := func() {
		operands := []string{a.op("Load", c.t, counter), number(c.t, c.bound)}
		if c.swapped {
			slices.Reverse(operands)
		}
		if leavesIfTrue {
			opposite := map[string]string{
				"INotEqual": "IEqual", "ULessThan": "UGreaterThanEqual", "ULessThanEqual": "UGreaterThan",
				"SLessThan": "SGreaterThanEqual", "SLessThanEqual": "SGreaterThan",
			}
			a.do("OpBranchConditional", a.op(opposite[c.test], "bool", operands...), after, body)
		} else {
			a.do("OpBranchConditional", a.op(c.test, "bool", operands...), body, after)
		}
	}
	a.do("OpStore", counter, a.op("SConvert", c.t, p.n))
	if c.last {
		a.do("OpBranch", body)
	} else {
		a.do("OpBranch", head)
	}
	a.label(body)
	i := a.op("Load", c.t, counter)
	cell := func(at place) string {
		index := a.op("IAdd", at.t, a.op("IMul", at.t, a.op("UConvert", at.t, i), number(at.t, at.factor)), number(at.t, at.offset))
		if at.division != "" {
			divisor := a.op("IAdd", at.t, a.op("UConvert", at.t, a.op("BitwiseAnd", "i32", p.n, "%one")), number(at.t, at.divisor))
			if result := a.op(at.division, at.t, index, divisor); strings.HasSuffix(at.division, "Div") {
				index = a.op("IAdd", at.t, index, result)
			} else {
				index = result
			}
		}
		extension := "UConvert"
		if at.signed {
			extension = "SConvert"
		}
		return a.at(p.out, "i32", a.plus(a.op(extension, "i64", index), cellCount/2))
	}
	to := cell(c.to)
	term := a.op("IAdd", "i32", a.op("IMul", "i32", a.op("Load", "i32", cell(c.from)), "%three"), a.op("SConvert", "i32", i))
	a.do("OpStore", to, a.op("IAdd", "i32", a.op("Load", "i32", to), term))
	a.do("OpStore", counter, a.op("IAdd", c.t, i, number(c.t, c.step)), "\nOpBranch", head)
	a.label(head)
	test()
	a.label(after)
}

func randomCounted(r *rand.Rand) counted {
	small := func() uint64 { return uint64([]int{1, 1, 1, -1, -1, 2, -3}[r.IntN(7)]) }
	c := counted{
		t: []string{"i8", "i16", "i32", "i64"}[r.IntN(4)], step: small(), swapped: r.IntN(2) == 0, last: r.IntN(2) == 0,
		test: []string{"INotEqual", "ULessThan", "ULessThanEqual", "SLessThan", "SLessThanEqual"}[r.IntN(5)],
	}
	edge := func(t string) uint64 { return uint64(r.IntN(2))<<(8*min(sizes[t], 4)-1) + uint64(r.IntN(200)-100) }
	c.bound = uint64(int32(edge(c.t)))
	somewhere := func() place {
		t := []string{"i8", "i16", "i16"}[r.IntN(3)]
		division := []string{"UDiv", "SDiv", "UMod", "SRem", "", "", ""}[r.IntN(7)]
		return place{t, small(), edge(t), r.IntN(2) == 0, division, uint64([]int{5, 31, 32, 70, 100, -50}[r.IntN(6)])}
	}
	c.to = somewhere()
	c.from = c.to
	if r.IntN(2) == 0 {
		c.from = somewhere()
	}
	c.from.offset += uint64(r.IntN(9) - 4)
	return c
}

func TestCountedLoopsGiveWhatAModelInGoDoes(t *testing.T) {
	const kernels, starts = 40, 24
	modules := uint64(1)
	if *thorough {
		modules = 40
	}
	for seed := range modules {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			a := &assembly{}
			loops := make([]counted, kernels)
			before := make([]uint32, cellCount)
			for k := range loops {
				loops[k] = randomCounted(r)
				a.kernel(fmt.Sprint("k", k), func(p params) { loops[k].assemble(a, p, r.IntN(2) == 0) })
			}
			for i := range before {
				before[i] = r.Uint32()
			}
			program := widest.build(t, a.bytes())
			long := 0
			data := bytesOf(before...)
			for k, c := range loops {
				for range starts {
					n := uint32(c.bound - c.step*uint64(r.IntN(140)))
					want := slices.Clone(before)
					iterations := c.model(want, n)
					if iterations < 0 || iterations < 30 && r.IntN(4) > 0 {
						continue
					}
					long += iterations / 64
					got := run(t, program, row(fmt.Sprint("k", k), 1, 1, runner.Arg{Buffer: data}, runner.Arg{Buffer: data[:4]}, runner.Arg{Value: bytesOf(n)}, runner.Arg{Local: 4}))
					for i := range want {
						if cell := binary.LittleEndian.Uint32(got[4*i:]); cell != want[i] {
							t.Fatalf("%+v from %#x, in %d iterations: cell %d is %#x; want %#x", c, n, iterations, i-cellCount/2, cell, want[i])
						}
					}
				}
			}
			if long < kernels {
				t.Errorf("only %d runs were long enough for two strips", long)
			}
		})
	}
}
