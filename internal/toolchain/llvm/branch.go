package llvm

// #include "llvm.h"
import "C"

import "slices"

const loopKey = "llvm.loop"

// LoopHints returns the names of the hints on a loop's back edge, such as "llvm.loop.unroll.count".
func (m Module) LoopHints(branch Value) (names []string) {
	loop := Value{C.LLVMGetMetadata(branch.ref, m.tagKind(loopKey))}
	if loop.IsNil() {
		return nil
	}
	for _, hint := range loop.Operands()[1:] { // the first is the node itself
		if hint.IsNil() || C.LLVMIsAMDNode(hint.ref) == nil || len(hint.Operands()) == 0 {
			continue
		}
		var length C.uint
		if name := hint.Operands()[0]; !name.IsNil() {
			chars := C.LLVMGetMDString(name.ref, &length)
			names = append(names, C.GoStringN(chars, C.int(length)))
		}
	}
	return names
}

// DropLoopHints removes all the hints from a loop's back edge.
func (m Module) DropLoopHints(branch Value) { C.LLVMSetMetadata(branch.ref, m.tagKind(loopKey), nil) }

// Guarded lists the instructions that run only if a branch's condition is true, up to where the two paths
// reconverge. The branch must belong to an if with no else.
func (v Value) Guarded() []Value {
	paths := v.successors()
	return reachable(paths[:1], func(in Value) bool { return in == paths[1] })
}

// Following lists the instructions that may run after this one. Each path ends just before an instruction for
// which stop returns true.
func (v Value) Following(stop func(Value) bool) []Value { return reachable(v.successors(), stop) }

func reachable(work []Value, stop func(Value) bool) (instructions []Value) {
	seen := map[Value]bool{}
	for work = slices.Clone(work); len(work) > 0; work = work[1:] {
		if in := work[0]; !seen[in] && !stop(in) {
			seen[in] = true
			instructions = append(instructions, in)
			work = append(work, in.successors()...)
		}
	}
	return instructions
}

// successors lists the instructions that may run directly after this one.
func (v Value) successors() (instructions []Value) {
	if C.LLVMIsATerminatorInst(v.ref) == nil {
		return []Value{v.Next()}
	}
	for i := range C.LLVMGetNumSuccessors(v.ref) {
		instructions = append(instructions, Value{C.LLVMGetFirstInstruction(C.LLVMGetSuccessor(v.ref, i))})
	}
	return instructions
}

// IsTwoWayBranch reports whether an instruction ends its block, and has two successors.
func (v Value) IsTwoWayBranch() bool {
	return C.LLVMIsATerminatorInst(v.ref) != nil && C.LLVMGetNumSuccessors(v.ref) == 2
}

// IncomingBranch returns the last instruction of the block from which a phi gets its operand i.
func (v Value) IncomingBranch(i int) Value {
	return Value{C.LLVMGetBasicBlockTerminator(C.LLVMGetIncomingBlock(v.ref, C.uint(i)))}
}

// LeadsTo reports whether a branch may go straight to the block of a phi.
func (v Value) LeadsTo(phi Value) bool {
	for i := range phi.Operands() {
		if phi.IncomingBranch(i) == v {
			return true
		}
	}
	return false
}
