package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// The back end can move an integer of an odd width, but it fails on many operations on one, and miscompiles
// others. So each such operation is replaced by a call of a "marker", a function that is declared but doesn't
// exist. In the SPIR-V, each call of a marker is replaced by the equivalent instruction:
//
//	%x = uitofp i24 %n to float   =>   %x = call float @__zeoffload_odd.0(i24 %n)   =>   %x = OpConvertUToF %f32 %n
//
// repair.NarrowIntegers then lowers the odd widths. The markers are added after the optimiser has run, so they
// block no optimisation.

const oddMarker = "__zeoffload_odd."

// hiddenIntegers records the operations and constants that were hidden from the back end.
type hiddenIntegers struct {
	markers    map[markerKey]llvm.Value
	operations map[string]operation // by the name of the marker
	constants  [][]uint64           // the 64-bit digits of each wide constant
	numbers    map[llvm.Value]int   // each wide constant's index in constants
}

type markerKey struct {
	operation operation
	signature llvm.Type
}

// operation is the SPIR-V instruction that a marker stands for.
type operation struct {
	op       spirv.Op
	function spirv.OpenCLStd // for OpExtInst
	constant int             // for OpConstant, an index in hiddenIntegers.constants
}

var coreOperations = map[llvm.Opcode]spirv.Op{
	llvm.Add: spirv.OpIAdd, llvm.Sub: spirv.OpISub, llvm.Mul: spirv.OpIMul,
	llvm.UDiv: spirv.OpUDiv, llvm.SDiv: spirv.OpSDiv, llvm.URem: spirv.OpUMod, llvm.SRem: spirv.OpSRem,
	llvm.Shl: spirv.OpShiftLeftLogical, llvm.LShr: spirv.OpShiftRightLogical, llvm.AShr: spirv.OpShiftRightArithmetic,
	llvm.And: spirv.OpBitwiseAnd, llvm.Or: spirv.OpBitwiseOr, llvm.Xor: spirv.OpBitwiseXor,
	llvm.Trunc: spirv.OpUConvert, llvm.ZExt: spirv.OpUConvert, llvm.SExt: spirv.OpSConvert,
	llvm.FPToUI: spirv.OpConvertFToU, llvm.FPToSI: spirv.OpConvertFToS, llvm.UIToFP: spirv.OpConvertUToF, llvm.SIToFP: spirv.OpConvertSToF,
	llvm.PtrToInt: spirv.OpConvertPtrToU, llvm.IntToPtr: spirv.OpConvertUToPtr, llvm.BitCast: spirv.OpBitcast,
	llvm.Select: spirv.OpSelect, llvm.Freeze: spirv.OpCopyObject,
}

var comparisons = map[llvm.Predicate]spirv.Op{
	llvm.Equal: spirv.OpIEqual, llvm.NotEqual: spirv.OpINotEqual,
	llvm.ULess: spirv.OpULessThan, llvm.ULessOrEqual: spirv.OpULessThanEqual,
	llvm.UGreater: spirv.OpUGreaterThan, llvm.UGreaterOrEqual: spirv.OpUGreaterThanEqual,
	llvm.SLess: spirv.OpSLessThan, llvm.SLessOrEqual: spirv.OpSLessThanEqual,
	llvm.SGreater: spirv.OpSGreaterThan, llvm.SGreaterOrEqual: spirv.OpSGreaterThanEqual,
}

// openCLFunctions maps an intrinsic to the equivalent OpenCL.std instruction, and its number of operands.
var openCLFunctions = map[string]struct {
	number   spirv.OpenCLStd
	operands int
}{
	"abs": {141, 1}, "ctlz": {151, 1}, "cttz": {152, 1}, "ctpop": {166, 1},
	"smax": {156, 2}, "umax": {157, 2}, "smin": {158, 2}, "umin": {159, 2},
	"sadd.sat": {143, 2}, "uadd.sat": {144, 2}, "ssub.sat": {162, 2}, "usub.sat": {163, 2},
}

func laneOf(t llvm.Type) llvm.Type {
	if t.Kind() == llvm.VectorKind {
		return t.Element()
	}
	return t
}

func isOdd(v llvm.Value) bool {
	t := laneOf(v.Type())
	return t.Kind() == llvm.IntKind && !slices.Contains([]int{1, 8, 16, 32, 64}, t.Bits())
}

func involvesOdd(in llvm.Value) bool { return isOdd(in) || slices.ContainsFunc(in.Operands(), isOdd) }

// overloadedName returns the name of the intrinsic that an instruction calls, without its prefix and its one
// type suffix: llvm.uadd.sat.i24 gives uadd.sat. For any other instruction it returns "".
func overloadedName(in llvm.Value) string {
	if in.Opcode() != llvm.Call {
		return ""
	}
	name, isIntrinsic := strings.CutPrefix(in.Callee().Name(), "llvm.")
	if !isIntrinsic {
		return ""
	}
	return name[:max(strings.LastIndexByte(name, '.'), 0)]
}

// hideOddIntegers replaces the operations on odd integers by calls of markers.
func (u *unit) hideOddIntegers() {
	u.hidden = hiddenIntegers{
		markers:    map[markerKey]llvm.Value{},
		operations: map[string]operation{},
		numbers:    map[llvm.Value]int{},
	}
	u.expandOnIntegers()
	for _, in := range u.Instructions() {
		if !involvesOdd(in) {
			continue
		}
		if op, operands := operationOf(in); op.op != 0 {
			u.Replace(in, func(b llvm.Builder) llvm.Value { return u.hide(b, op, in.Type(), operands) })
		}
	}
	u.replaceConstants(zeroIfUndefined)
	if llvm.Version() == 22 {
		u.hideWideConstants()
	}
}

// operationOf returns the SPIR-V operation for an instruction, and its operands. It returns the zero operation
// for an instruction that is left to the back end.
func operationOf(in llvm.Value) (operation, []llvm.Value) {
	if f, ok := openCLFunctions[overloadedName(in)]; ok {
		return operation{op: spirv.OpExtInst, function: f.number}, in.Args()[:f.operands]
	}
	isVector := func(v llvm.Value) bool { return v.Type().Kind() == llvm.VectorKind }
	switch {
	case in.Opcode() == llvm.ICmp:
		return operation{op: comparisons[in.Predicate()]}, in.Operands()
	case in.Opcode() == llvm.BitCast && (isVector(in) || isVector(in.Operands()[0])):
		return operation{}, nil
	}
	return operation{op: coreOperations[in.Opcode()]}, in.Operands()
}

// hide emits the call of a marker. A vector gets one call for each lane, as the back end crashes on a call with
// a vector of an odd width.
func (u *unit) hide(b llvm.Builder, op operation, result llvm.Type, operands []llvm.Value) llvm.Value {
	if result.Kind() != llvm.VectorKind {
		return u.callMarker(b, op, result, operands...)
	}
	return eachLane(b, []llvm.Type{result}, operands, func(b llvm.Builder, lane llvm.Type, x []llvm.Value) []llvm.Value {
		return one(u.callMarker(b, op, lane, x...))
	})[0]
}

func (u *unit) callMarker(b llvm.Builder, op operation, result llvm.Type, operands ...llvm.Value) llvm.Value {
	var types []llvm.Type
	for _, operand := range operands {
		types = append(types, operand.Type())
	}
	key := markerKey{op, llvm.Signature(result, types...)}
	if u.hidden.markers[key].IsNil() {
		marker := u.AddFunction(fmt.Sprint(oddMarker, len(u.hidden.markers)), key.signature)
		u.hidden.markers[key] = marker
		u.hidden.operations[marker.Name()] = op
	}
	return b.Call(u.hidden.markers[key], operands...)
}

// restoreOddIntegers replaces the calls of markers by their instructions, and lowers the odd widths.
func (u *unit) restoreOddIntegers(e *spirv.Editor) {
	u.restoreWideConstants(e)
	for in := range e.All {
		if in.Op != spirv.OpFunctionCall {
			continue
		}
		switch op := u.hidden.operations[e.Name(in.ID(0))]; op.op {
		case 0:
		case spirv.OpConstant:
			value := wideConstant(e, in.Type, u.hidden.constants[op.constant])
			in.Op = spirv.OpCopyObject
			in.Args = []uint32{uint32(value)}
		case spirv.OpExtInst:
			in.Op = op.op
			in.Args = slices.Concat([]uint32{uint32(e.Set("OpenCL.std")), uint32(op.function)}, in.Args[1:])
		default:
			in.Op = op.op
			in.Args = in.Args[1:]
		}
	}
	// This must happen before the later steps. For some widths, LLVM 22 encodes a switch in a form that they would
	// misread.
	repair.NarrowIntegers(e)
}
