package llvm

// #include "llvm.h"
import "C"

const loopKey = "llvm.loop"

// LoopHints names the hints of the loop that a branch closes, such as "llvm.loop.unroll.count".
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

// DropLoopHints removes them all.
func (m Module) DropLoopHints(branch Value) { C.LLVMSetMetadata(branch.ref, m.tagKind(loopKey), nil) }

// Guarded lists the instructions that run when a branch's condition is true, up to where the paths meet.
// The branch must be that of an if with no else.
func (v Value) Guarded() (instructions []Value) {
	seen := map[C.Ref]bool{C.LLVMGetSuccessor(v.ref, 1): true}
	var visit func(block C.Ref)
	visit = func(block C.Ref) {
		if seen[block] {
			return
		}
		seen[block] = true
		instructions = append(instructions, list(C.LLVMGetFirstInstruction(block), func(r C.Ref) C.Ref { return C.LLVMGetNextInstruction(r) })...)
		last := instructions[len(instructions)-1]
		for i := range C.LLVMGetNumSuccessors(last.ref) {
			visit(C.LLVMGetSuccessor(last.ref, i))
		}
	}
	visit(C.LLVMGetSuccessor(v.ref, 0))
	return instructions
}

// Following lists the instructions that may run after this one. A path ends before one for which stop is true.
func (v Value) Following(stop func(Value) bool) (instructions []Value) {
	seen := map[Value]bool{}
	for work := v.next(); len(work) > 0; work = work[1:] {
		if in := work[0]; !seen[in] && !stop(in) {
			seen[in] = true
			instructions = append(instructions, in)
			work = append(work, in.next()...)
		}
	}
	return instructions
}

func (v Value) next() (instructions []Value) {
	if C.LLVMIsATerminatorInst(v.ref) == nil {
		return []Value{{C.LLVMGetNextInstruction(v.ref)}}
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
