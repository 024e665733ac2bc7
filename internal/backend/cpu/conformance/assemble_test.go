package conformance

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
)

// assembly builds a module whose kernels take (out, in, i32 n, local scratch).
// Every pointer is to bytes, which the CPU device allows.
type assembly struct {
	head, code strings.Builder
	ids        int
	lastKernel string
}

var sizes = map[string]int{"i8": 1, "i16": 2, "i32": 4, "i64": 8, "f16": 2, "f32": 4, "f64": 8}

const commonTypes = `
%i16 = OpTypeInt 16 0
%f16 = OpTypeFloat 16
%f64 = OpTypeFloat 64
%ids = OpTypeVector %i64 3
%input = OpTypePointer Input %ids
%bytes = OpTypePointer CrossWorkgroup %i8
%local = OpTypePointer Workgroup %i8
%private = OpTypePointer Function %i8
%kernel = OpTypeFunction %void %bytes %bytes %i32 %local
%two = OpConstant %i32 2
%three = OpConstant %i32 3
`

func (a *assembly) bytes() []byte {
	return spvtest.Assemble(spvtest.Preamble + commonTypes + a.head.String() + a.code.String())
}

func (a *assembly) fresh() string {
	a.ids++
	return fmt.Sprintf("%%%d", a.ids)
}

func (a *assembly) declare(words ...string) { a.head.WriteString(strings.Join(words, " ") + "\n") }

func (a *assembly) do(words ...string) { a.code.WriteString(strings.Join(words, " ") + "\n") }

// op adds an instruction with a result of type t.
func (a *assembly) op(name, t string, operands ...string) string {
	id := a.fresh()
	a.do(id, "=", "Op"+name, "%"+t, strings.Join(operands, " "))
	return id
}

func (a *assembly) constant(t string, bits uint64) string {
	id, words := a.fresh(), fmt.Sprint(uint32(bits))
	if sizes[t] == 8 {
		words += fmt.Sprint(" ", bits>>32)
	}
	a.declare(id, "= OpConstant %"+t, words)
	return id
}

// builtin returns an i64.
func (a *assembly) builtin(name string, dimension int) string {
	variable := a.fresh()
	a.declare("OpDecorate", variable, "BuiltIn", name)
	a.declare(variable, "= OpVariable %input Input")
	return a.op("CompositeExtract", "i64", a.op("Load", "ids", variable), fmt.Sprint(dimension))
}

// at returns the address of an element of type t, by an i64.
func (a *assembly) at(base, t, index string) string {
	return a.op("PtrAccessChain", "bytes", base, a.op("IMul", "i64", index, a.constant("i64", uint64(sizes[t]))))
}

func (a *assembly) plus(index string, n int) string {
	return a.op("IAdd", "i64", index, a.constant("i64", uint64(n)))
}

type params struct{ out, in, n, scratch string }

func (a *assembly) kernel(name string, body func(params)) {
	id := a.fresh()
	a.lastKernel = id
	a.declare("OpEntryPoint Kernel", id, `"`+name+`"`)
	a.do(id, "= OpFunction %void None %kernel")
	p := params{a.op("FunctionParameter", "bytes"), a.op("FunctionParameter", "bytes"), a.op("FunctionParameter", "i32"), a.op("FunctionParameter", "local")}
	a.label(a.fresh())
	body(p)
	a.do("OpReturn\nOpFunctionEnd")
}

func (a *assembly) requireGroupSize(size [3]int) {
	a.declare("OpExecutionMode", a.lastKernel, "LocalSize", fmt.Sprint(size[0], size[1], size[2]))
}

func (a *assembly) label(id string) { a.do(id, "= OpLabel") }

// blockLoop is a loop of one block, whose counter starts at zero.
type blockLoop struct{ before, body, counter, next string }

// beginLoop starts such a block. More Phi instructions may follow.
func (a *assembly) beginLoop() blockLoop {
	l := blockLoop{before: a.fresh(), body: a.fresh(), next: a.fresh()}
	a.do("OpBranch", l.before)
	a.label(l.before)
	a.do("OpBranch", l.body)
	a.label(l.body)
	l.counter = a.op("Phi", "i32", "%zero", l.before, l.next, l.body)
	return l
}

// endLoop adds step to the counter, and goes round again if that passes a test against bound.
func (a *assembly) endLoop(l blockLoop, step, test, bound string) {
	after := a.fresh()
	a.do(l.next, "= OpIAdd %i32", l.counter, step)
	a.do("OpBranchConditional", a.op(test, "bool", l.next, bound), l.body, after)
	a.label(after)
}

// variable returns the address of private memory.
func (a *assembly) variable(size int) string {
	array, pointer := a.fresh(), a.fresh()
	a.declare(array, "= OpTypeArray %i8", a.constant("i32", uint64(size)))
	a.declare(pointer, "= OpTypePointer Function", array)
	return a.op("Bitcast", "private", a.op("Variable", pointer[1:], "Function"))
}
