package compiler

import (
	"bytes"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/support/subprocess"
)

// gccLineFlags keep gcc from giving one statement's line to the code of another, in ways that
// package attribution can't foresee.
var gccLineFlags = []string{
	// These merge equal code, to save space.
	"-fno-crossjumping", "-fno-tree-tail-merge", "-fno-ipa-icf", "-fno-code-hoisting",
	// These move a load into a statement that has another line, or none.
	"-fno-tree-ter", "-fno-tree-reassoc",
}

// clangLineFlags do the same for clang, which can also say that an instruction has no line.
var clangLineFlags = []string{
	"-mllvm", "-enable-tail-merge=false", "-mllvm", "-simplifycfg-sink-common=false", "-mllvm", "-use-unknown-locations=Enable",
}

// lineFlags returns what an optimised build needs in order to give faults their lines:
// a line table with the inlined calls, and the means to walk the stack.
func (c *cCompiler) lineFlags(m *ir.Module, forDebugger bool) []string {
	flags := []string{"-fasynchronous-unwind-tables"}
	if forDebugger {
		return flags
	}
	flags = append(flags, "-g1")
	if c.isClang() {
		flags = append(flags, clangLineFlags...)
	} else {
		flags = append(flags, gccLineFlags...)
	}
	if !recurses(m) { // a tail call hides its caller, but it is also what turns a recursion into a loop
		flags = append(flags, "-fno-optimize-sibling-calls")
	}
	return flags
}

func (c *cCompiler) isClang() bool {
	_, version, _ := subprocess.New(c.path, "--version").Run() // one that can't run fails the build next
	return bytes.Contains(version, []byte("clang"))
}

// recurses reports whether a function can reach itself by direct calls.
func recurses(m *ir.Module) bool {
	const active, done = 1, 2
	state := map[*ir.Func]int{}
	var visit func(f *ir.Func) bool
	visit = func(f *ir.Func) bool {
		if state[f] != 0 {
			return state[f] == active
		}
		state[f] = active
		for v := range f.Values {
			if v.Op == ir.Call && visit(v.Func) {
				return true
			}
		}
		state[f] = done
		return false
	}
	return slices.ContainsFunc(m.Funcs, visit)
}
