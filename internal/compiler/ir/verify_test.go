package ir_test

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func expectRejection(t *testing.T, m *ir.Module, want string) {
	t.Helper()
	if err := m.Verify(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q, for:\n%v", err, want, m)
	}
}

// parse takes lines that are separated by a bar.
func parse(t *testing.T, lines string) *ir.Module {
	t.Helper()
	m, err := irtest.Parse(strings.ReplaceAll(lines, "|", "\n"))
	testenv.Check(t, err)
	return m
}

func TestVerifyRejectsWrongOperands(t *testing.T) {
	const start = `func f0 -> (i32) | b0(%x:i32): | return %x
		func f1 lanes=4 | b0(%i:i32, %l:i64, %f:f32, %p:ptr, %c:bool, %v:<i32>, %m:<bool>): |`
	for body, want := range map[string]string{
		"%r:i32 = add %i":                       "add doesn't take 1 operands",
		"fence %p":                              "fence doesn't take 1 operands",
		"%r:i32 = add %i, %l":                   "add can't give i32 from [i32 i64]",
		"%r:f32 = add %f, %f":                   "add can't give f32",
		"%r:i32 = fadd %i, %i":                  "fadd can't give i32",
		"%r:<i32> = add %v, %i":                 "add can't give <i32> from [<i32> i32]",
		"%r:bool = slt %v, %v":                  "slt can't give bool",
		"%r:bool = flt %i, %i":                  "flt can't give bool",
		"%r:i32 = select %m, %i, %i":            "select can't give i32",
		"%r:i32 = select %c, %i, %l":            "select can't give i32",
		"%r:i64 = sconvert %f":                  "sconvert can't give i64",
		"%r:<i64> = uconvert %i":                "uconvert can't give <i64>",
		"%r:i64 = bitcast %f":                   "bitcast can't give i64",
		"%r:ptr = ptradd %p, %i":                "ptradd can't give ptr",
		"%r:f32 = math %f":                      "math can't give f32",
		"%r:f64 = math[sin] %f":                 "math can't give f64",
		"%r:i32 = query[local_id x]":            "query can't give i32",
		"%r:i32 = load %l":                      "load can't give i32",
		"%r:i32 = load %p, %m":                  "load can't give i32",
		"store %p, %v, %c":                      "store can't give void",
		"%r:<i32> = gather[4] %p, %i, %m":       "gather can't give <i32>",
		"scatter[4] %p, %v, %v, %v":             "scatter can't give void",
		"%r:i32 = atomic_rmw[add] %p, %l":       "atomic_rmw can't give i32",
		"%r:<i64> = splat %i":                   "splat can't give <i64>",
		"%r:bool = any %v":                      "any can't give bool",
		"%r:i32 = pick %v, %c":                  "pick can't give i32",
		"%r:<i32> = zip[2] %v, %v":              "zip can't give <i32>",
		"%r:<i32> = each[udiv] %v, %v":          "each can't give <i32>",
		"%r:<i32> = each[udiv] %v, %l, %m":      "udiv can't give i32 from [i32 i64]",
		"%r:<i32> = each[shuffle] %v, %m":       "it repeats no scalar operation",
		"host[free] %v":                         "host can't give void",
		"%r:(i32) = call[f0] %l":                "call can't give void from [i64]",
		"%r:(i64) = call[f0] %i":                "call can't give void from [i32]",
		"%r:(i32) = call[f0] %i | store %p, %r": "operand 1: it has no value",
		"%r:i32 = const":                        "it is not an instruction",
		"%r:i32 = add %i, &f0:i32":              "func_addr can't give i32",

		"%k:(i32) = call[f0] %i | %r:i64 = result[0] %k":         "result can't give i64",
		"%k:(i32) = call[f0] %i | %r:i32 = result[1] %k":         "result can't give i32",
		"%k:(i32) = call[f0] %i | fence | %r:i32 = result[0] %k": "it doesn't directly follow its call",
	} {
		expectRejection(t, parse(t, start+body+"| return"), want)
	}
}

func TestVerifyRejectsWrongControlFlow(t *testing.T) {
	const start = "func f0 | b0(%i:i32, %c:bool): |"
	for body, want := range map[string]string{
		"%r:i32 = add %i, %nowhere | %s:i32 = add %i, %i | return":                         "it has no value",
		"%r:i32 = add %i, %s | %s:i32 = add %i, %i | return":                               "doesn't dominate",
		"%r:i32 = add %r, %i | return":                                                     "doesn't dominate",
		"branch %c, b1, b2 | b1: | %r:i32 = add %i, %i | jump b2 | b2: | trap \"%d\", %r":  "b2: trap \"%d\", %2: operand 0: its definition doesn't dominate",
		"jump b2 | b1: | %r:i32 = add %i, %i | jump b2 | b2: | jump b3(%r) | b3(%x:i32): ": "edge 0: operand 0: its definition doesn't dominate",
		"%r:i32 = add %i, %i | %r:i32 = sub %i, %i | return":                               "defined twice",

		"jump b1(%i) | b1: | return":                  "edge 0 passes [i32] to the parameters []",
		"jump b1(%c) | b1(%x:i32): | return":          "edge 0 passes [bool] to the parameters [i32]",
		"jump b0(%i, %c)":                             "an edge leads to the entry block",
		"jump nowhere":                                "an edge leads out of the function",
		"jump b1 | b1: | return | b1: | return":       "listed twice",
		"jump b1, b1 | b1: | return":                  "it has 2 edges, and needs 1",
		"branch %c, b1 | b1: | return":                "it has 1 edges, and needs 2",
		"branch %i, b1, b1 | b1: | return":            "it can't take [i32]",
		"switch %i, b1, 1: b1, 1: b1 | b1: | return":  "it has a case twice",
		"switch 1:f32, b1 | b1: | return":             "it can't take [f32]",
		"return %i":                                   "it can't take [i32]",
		"%v:<i32> = splat %i | return":                "a vector, in a function without lanes",
		"jump b1(0:<i32>) | b1(%v:<i32>): | return":   "a vector, in a function without lanes",
		"return | func f1 lanes=6 | b0: | return":     "6 lanes are not a power of two",
		"return | func f1":                            "it has no block",
		"store &f7, %i | return":                      "f0 refers to f7, which is not in the module",
		"return | kernel \"k\" f7()":                  "the function of kernel \"k\" is not in the module",
		"return | kernel \"k\" f0(value 0)":           "passes 1 arguments to 2 parameters",
		"return | kernel \"k\" f0(value 0) in_rounds": "passes 3 arguments to 2 parameters",
	} {
		expectRejection(t, parse(t, start+body), want)
	}
}

func TestVerifyRejectsWhatBelongsToAnotherFunction(t *testing.T) {
	const text = "func f0 | slot s size=4 | b0(%x:i32): | store &s, %x | return | func f1 | slot s size=4 | b0(%x:i32): | store &s, %x | return"
	for operand, want := range []string{"its slot is not the function's", "it is not defined in the function"} {
		m := parse(t, text)
		testenv.Check(t, m.Verify())
		m.Funcs[1].Blocks[0].Values[0].Args[operand] = m.Funcs[0].Blocks[0].Values[0].Args[operand]
		expectRejection(t, m, want)
	}
}

// Otherwise, tests would run other code than users do.
func TestVerifyLeavesTheBlocksAsTheyAre(t *testing.T) {
	m := parse(t, "func f0 | b0: | jump b3 | b1: | return | b2: | jump b1 | b3: | jump b1")
	before := m.String()
	testenv.Check(t, m.Verify())
	if m.String() != before {
		t.Errorf("it became:\n%v", m)
	}
}
