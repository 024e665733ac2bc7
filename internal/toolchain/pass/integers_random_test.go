package pass_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
)

// A random program is LLVM IR. It reads records of inputSize bytes, computes values from each, and writes each
// value to its own slot.
const inputSize, slotSize, records = 128, 48, 24

// widestInC is the widest integer that C source can declare. LLVM 22 fails on a wider one in a vector, an
// initial value or a switch. Its x86 back end also fails on a funnel shift of one.
const widestInC = 128

// oddProgram generates a random program. It avoids undefined results, so every target must compute the same
// values.
type oddProgram struct {
	*rand.Rand
	widths          []int
	values          map[int][]string // by width
	globals, body   strings.Builder
	names           int
	stored          []string // the instruction that gave each slot's value
	last, attribute string
	block           string
}

func (p *oddProgram) name(prefix string) string {
	p.names++
	return fmt.Sprint(prefix, p.names)
}

func (p *oddProgram) emit(format string, args ...any) string {
	name := p.name("%v")
	p.last = fmt.Sprintf(format, args...)
	fmt.Fprintf(&p.body, "%s = %s\n", name, p.last)
	return name
}

func (p *oddProgram) oneOf(words string) string {
	choices := strings.Fields(words)
	return choices[p.IntN(len(choices))]
}

func (p *oddProgram) width() int { return p.widths[p.IntN(len(p.widths))] }

func (p *oddProgram) constant(w int) string {
	x := big.NewInt(int64(p.IntN(7) - 3))
	for range p.IntN(2) * (w + 63) / 64 {
		x.Lsh(x, 64).Add(x, new(big.Int).SetUint64(p.Uint64()))
	}
	return x.Mod(x, new(big.Int).Lsh(big.NewInt(1), uint(w))).String()
}

func (p *oddProgram) convert(x string, from, to int) string {
	switch {
	case from < to:
		return p.emit("%s i%d %s to i%d", p.oneOf("zext sext"), from, x, to)
	case from > to:
		return p.emit("trunc i%d %s to i%d", from, x, to)
	}
	return x
}

func wholeBytes(w int) int { return (w + 7) / 8 * 8 }

// variable returns an earlier result, or a value loaded from the record.
func (p *oddProgram) variable(w int) string {
	if earlier := p.values[w]; len(earlier) > 0 && p.IntN(2) == 0 {
		return earlier[p.IntN(len(earlier))]
	}
	address := p.emit("getelementptr i8, ptr addrspace(1) %%record, i64 %d", p.IntN(inputSize-slotSize))
	return p.convert(p.emit("load i%d, ptr addrspace(1) %s, align 1", wholeBytes(w), address), wholeBytes(w), w)
}

func (p *oddProgram) operand(w int) string {
	if p.IntN(4) == 0 {
		return p.constant(w)
	}
	return p.variable(w)
}

func (p *oddProgram) keep(w int, x string) {
	p.values[w] = append(p.values[w], x)
	p.stored = append(p.stored, p.last)
	address := p.emit("getelementptr i8, ptr addrspace(1) %%slots, i64 %d", slotSize*(len(p.stored)-1))
	x = p.convert(x, w, wholeBytes(w))
	fmt.Fprintf(&p.body, "store i%d %s, ptr addrspace(1) %s, align 1\n", wholeBytes(w), x, address)
}

// step adds one computation. Consecutive values of kind cycle through all the kinds.
func (p *oddProgram) step(kind int) {
	w := p.width()
	t, a, b := fmt.Sprint("i", w), p.variable(w), p.operand(w)
	intrinsic := func(names string, operands ...string) string {
		return p.emit("call %s @llvm.%s.%[1]s(%[3]s)", t, p.oneOf(names), strings.Join(operands, ", "))
	}
	steps := []func() string{
		func() string { return p.emit("%s %s %s, %s", p.oneOf("add sub mul and or xor"), t, a, b) },
		func() string {
			return p.emit("%s %s %s, %s", p.oneOf("shl lshr ashr"), t, a, p.emit("urem %s %s, %d", t, b, w))
		},
		func() string { // the divisor is neither 0 nor -1
			zero := p.emit("icmp ult %s %s, 2", t, p.emit("add %s %s, 1", t, b))
			return p.emit("%s %s %s, %s", p.oneOf("udiv sdiv urem srem"), t, a, p.emit("select i1 %s, %s 1, %[2]s %[3]s", zero, t, b))
		},
		func() string {
			holds := p.emit("icmp %s %s %s, %s", p.oneOf("eq ne ult ule ugt uge slt sle sgt sge"), t, a, b)
			return p.emit("xor %s %s, %s", t, p.convert(holds, 1, w), p.emit("freeze %s %s", t, b))
		},
		func() string {
			return intrinsic("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat", t+" "+a, t+" "+b)
		},
		func() string { return intrinsic("sshl.sat ushl.sat", t+" "+a, t+" "+p.emit("urem %s %s, %d", t, b, w)) },
		func() string { return intrinsic("abs ctlz cttz", t+" "+a, "i1 false") },
		func() string {
			if w%16 == 0 {
				return intrinsic("bswap", t+" "+a)
			}
			return intrinsic("ctpop bitreverse", t+" "+a)
		},
		func() string {
			if w > widestInC {
				return a
			}
			return intrinsic("fshl fshr", t+" "+a, t+" "+p.oneOf(a+" "+b), t+" "+p.operand(w))
		},
		func() string {
			pair := p.emit("call {%s, i1} @llvm.%s.with.overflow.%[1]s(%[1]s %[3]s, %[1]s %[4]s)", t, p.oneOf("sadd uadd ssub usub smul umul"), a, b)
			overflow := p.convert(p.emit("extractvalue {%s, i1} %s, 1", t, pair), 1, w)
			return p.emit("add %s %s, %s", t, overflow, p.emit("extractvalue {%s, i1} %s, 0", t, pair))
		},
		func() string {
			return p.emit("call %s @llvm.%s.%[1]s.%[1]s(%[1]s %[3]s, %[1]s %[4]s)", t, p.oneOf("scmp ucmp"), a, b)
		},
		func() string {
			from := p.width()
			return p.convert(p.variable(from), from, w)
		},
		func() string { // a third of an integer is within range, however the conversion rounded it
			sign := p.oneOf("s u")
			third := p.emit("fdiv double %s, 3.0", p.emit("%sitofp %s %s to double", sign, t, a))
			return p.emit("fpto%si double %s to %s", sign, third, t)
		},
		func() string { return p.vector(w) },
		func() string { return p.mask(w) },
		func() string { return p.branch(t, w, a, b) },
		func() string { return p.table(t, w) },
		func() string {
			callee := p.name("@f")
			fmt.Fprintf(&p.globals, "define %s %s(%[1]s %%a, %[1]s %%b) noinline %[3]s {\n%%r = sub %[1]s %%a, %%b\nret %[1]s %%r\n}\n", t, callee, p.attribute)
			return p.emit("call %s %s(%[1]s %[3]s, %[1]s %[4]s)", t, callee, a, b)
		},
	}
	p.keep(w, steps[kind%len(steps)]())
}

func (p *oddProgram) vector(w int) string {
	if w > widestInC {
		return p.variable(w)
	}
	lanes := 2 + p.IntN(2)
	t := fmt.Sprintf("<%d x i%d>", lanes, w)
	var constants, order []string
	for range lanes {
		constants = append(constants, fmt.Sprintf("i%d %s", w, p.constant(w)))
		order = append(order, fmt.Sprint("i32 ", p.IntN(2*lanes)))
	}
	constant := "<" + strings.Join(constants, ", ") + ">"
	x := p.emit("insertelement %s %s, i%d %s, i32 %d", t, constant, w, p.variable(w), p.IntN(lanes))
	y := p.emit("%s %s %s, %s", p.oneOf("add mul xor"), t, x, constant)
	y = p.emit("shufflevector %s %s, %[1]s %[3]s, <%[4]d x i32> <%[5]s>", t, x, y, lanes, strings.Join(order, ", "))
	y = p.emit("call %s @llvm.umax.v%di%d(%[1]s %[4]s, %[1]s %[5]s)", t, lanes, w, x, y)
	return p.emit("extractelement %s %s, i32 %s", t, y, p.emit("urem i32 %s, %d", p.variable(32), lanes))
}

// mask tests bitcasts of vectors of Booleans. It converts an integer to bytes, to Booleans, to an integer, and
// back to Booleans.
func (p *oddProgram) mask(w int) string {
	lanes := []int{2, 3, 4, 8, 16}[p.IntN(5)]
	octets := p.emit("bitcast i%d %s to <%d x i8>", 8*lanes, p.variable(8*lanes), lanes)
	bits := p.emit("bitcast <%d x i1> %s to i%[1]d", lanes, p.emit("icmp slt <%d x i8> %s, zeroinitializer", lanes, octets))
	others := p.emit("bitcast i%d %s to <%[1]d x i1>", lanes, p.emit("add i%d %s, 1", lanes, bits))
	chosen := p.emit("select <%d x i1> %s, <%[1]d x i8> %[3]s, <%[1]d x i8> zeroinitializer", lanes, others, octets)
	return p.convert(p.emit("bitcast <%d x i8> %s to i%d", lanes, chosen, 8*lanes), 8*lanes, w)
}

func (p *oddProgram) branch(t string, w int, a, b string) string {
	if w > widestInC {
		return a
	}
	first, second, join := p.name("b"), p.name("b"), p.name("b")
	key := p.emit("ashr %s %s, %d", t, a, w-2)
	fmt.Fprintf(&p.body, "switch %s %s, label %%%s [%[1]s -1, label %%%[4]s %[1]s 1, label %%%[5]s]\n", t, key, join, first, second)
	fmt.Fprintf(&p.body, "%s:\nbr label %%%s\n%s:\nbr label %%%[2]s\n%[2]s:\n", first, join, second)
	from := p.block
	p.block = join
	return p.emit("phi %s [%s, %%%s], [%s, %%%s], [%s, %%%s]", t, a, from, b, first, p.constant(w), second)
}

// table reads a member of a variable's initial value.
func (p *oddProgram) table(t string, w int) string {
	if w > widestInC {
		return p.variable(w)
	}
	table, row := p.name("@table"), fmt.Sprintf("{i8, %s}", t)
	fmt.Fprintf(&p.globals, "%s = addrspace(1) global [2 x %s] [%[2]s {i8 1, %[3]s %[4]s}, %[2]s {i8 2, %[3]s %[5]s}]\n", table, row, t, p.constant(w), p.constant(w))
	index := p.emit("and i64 %%i, 1")
	return p.emit("load %s, ptr addrspace(1) %s", t, p.emit("getelementptr [2 x %s], ptr addrspace(1) %s, i64 0, i64 %s, i32 1", row, table, index))
}

// randomOddProgram returns the IR of a function k(out, in), and the instruction whose value each slot holds.
// The IR has the word CONVENTION where the calling convention belongs.
func randomOddProgram(seed uint64, steps int, optimise bool) (text string, stored []string) {
	p := &oddProgram{Rand: rand.New(rand.NewPCG(seed, 0)), values: map[int][]string{}, block: "loop"}
	p.widths = slices.Concat([]int{4, 24, 48, 65, 96, 128}[seed%2*3:][:3], []int{2 + p.IntN(62), 65 + p.IntN(200), 8 << p.IntN(4)})
	if !optimise {
		p.attribute = "optnone"
	}
	for kind := range steps {
		p.step(kind)
	}
	return fmt.Sprintf(`%s
		define CONVENTION void @k(ptr addrspace(1) %%out, ptr addrspace(1) %%in) noinline %s {
		entry:
			br label %%loop
		loop:
			%%i = phi i64 [0, %%entry], [%%next, %%%s]
			%%record = getelementptr [%d x i8], ptr addrspace(1) %%in, i64 %%i
			%%slots = getelementptr [%d x i8], ptr addrspace(1) %%out, i64 %%i
			%s
			%%next = add i64 %%i, 1
			%%more = icmp ult i64 %%next, %d
			br i1 %%more, label %%loop, label %%done
		done:
			ret void
		}`, &p.globals, p.attribute, p.block, inputSize, slotSize*len(p.stored), &p.body, records), p.stored
}
