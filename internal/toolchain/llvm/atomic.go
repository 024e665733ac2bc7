package llvm

// #include "llvm.h"
import "C"

// Ordering is how an access is ordered with those of other threads.
type Ordering int

// Some of the orderings, numbered as in the C API. A larger number is a stronger ordering.
const (
	NotAtomic              Ordering = 0
	Relaxed                Ordering = 2
	SequentiallyConsistent Ordering = 7
)

// Ordering returns the ordering of a load or a store.
func (v Value) Ordering() Ordering { return Ordering(C.LLVMGetOrdering(v.ref)) }

// SetOrdering sets the ordering of a load or a store.
func (v Value) SetOrdering(o Ordering) { C.LLVMSetOrdering(v.ref, C.int(o)) }

// Next returns the instruction after this one.
func (v Value) Next() Value { return Value{C.LLVMGetNextInstruction(v.ref)} }

// Fence orders the accesses before it with those after it.
func (b Builder) Fence(o Ordering) { C.LLVMBuildFence(b.builder, C.int(o), 0, noName) }
