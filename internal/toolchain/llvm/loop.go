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
