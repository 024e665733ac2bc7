package spirv

import (
	"encoding/binary"
	"slices"
)

// AddGlobal adds an instruction at module scope, and returns its result.
func (e *Editor) AddGlobal(op Op, t ID, operands ...ID) ID {
	in := &Inst{Op: op, Type: t, Result: e.NewID(), Args: wordsOf(operands)}
	e.addGlobal(in)
	return in.Result
}

func (e *Editor) addGlobal(in *Inst) {
	e.define(in)
	e.Globals = append(e.Globals, in)
	if in.Op == OpVariable {
		e.Variables = append(e.Variables, in)
	}
}

// Declare returns the id of a type or a constant, and adds it if the module doesn't have it yet. For a type, t
// is zero.
func (e *Editor) Declare(op Op, t ID, operands ...ID) ID {
	in := &Inst{Op: op, Type: t, Args: wordsOf(operands)}
	id, isNew := e.intern(in)
	if isNew {
		e.Globals = append(e.Globals, in)
	}
	return id
}

// intern returns the id of an existing instruction that is equal to in. If there is none, it gives in a new id
// and defines it.
func (e *Editor) intern(in *Inst) (id ID, isNew bool) {
	if e.declared == nil {
		e.declared = map[string]ID{}
		for _, old := range slices.Backward(slices.Concat(e.sets, e.strings, e.Globals)) {
			if isShareable(old.Op) {
				e.declared[e.key(old)] = old.Result
			}
		}
	}
	key := e.key(in)
	if id := e.declared[key]; id != 0 {
		return id, false
	}
	in.Result = e.NewID()
	e.define(in)
	e.declared[key] = in.Result
	return in.Result, true
}

// isShareable reports whether two identical instructions with this opcode are interchangeable.
func isShareable(op Op) bool {
	switch op {
	case OpString, OpExtInstImport, OpUndef, OpConstantFunctionPointerINTEL, OpTypeUntypedPointerKHR:
		return true
	}
	return op >= OpTypeVoid && op <= OpTypePipe || op >= OpConstantTrue && op <= OpSpecConstantOp
}

// key returns a string that is equal for identical types or constants. A structure's name is part of its key,
// so that structures with different names stay distinct in listings and messages.
func (e *Editor) key(in *Inst) string {
	key := make([]byte, 0, 64)
	put := func(op Op, words []uint32) {
		key = binary.LittleEndian.AppendUint32(key, uint32(op)|uint32(len(words))<<16)
		for _, w := range words {
			key = binary.LittleEndian.AppendUint32(key, w)
		}
	}
	key = binary.LittleEndian.AppendUint32(key, uint32(in.Type))
	put(in.Op, in.Args)
	for _, note := range e.entity(in.Result).notes {
		if note.Op != OpName || in.Op == OpTypeStruct {
			put(note.Op, note.Args[1:])
		}
	}
	return string(key)
}

// Void returns the type of no value.
func (e *Editor) Void() ID { return e.Declare(OpTypeVoid, 0) }

// Bool returns the Boolean type.
func (e *Editor) Bool() ID { return e.Declare(OpTypeBool, 0) }

// Int returns the integer type of 8, 16, 32 or 64 bits.
func (e *Editor) Int(bits int) ID {
	switch bits {
	case 8:
		e.Require(CapabilityInt8)
	case 16:
		e.Require(CapabilityInt16)
	case 64:
		e.Require(CapabilityInt64)
	}
	return e.Declare(OpTypeInt, 0, ID(bits), 0)
}

// Pointer returns a pointer type.
func (e *Editor) Pointer(class StorageClass, pointee ID) ID {
	if class == StorageClassGeneric {
		e.Require(CapabilityGenericPointer)
	}
	return e.Declare(OpTypePointer, 0, ID(class), pointee)
}

// Array returns an array type.
func (e *Editor) Array(element ID, length uint64) ID {
	return e.Declare(OpTypeArray, 0, element, e.Constant(64, length))
}

// Signature returns a function type.
func (e *Editor) Signature(result ID, params ...ID) ID {
	return e.Declare(OpTypeFunction, 0, append([]ID{result}, params...)...)
}

// Constant returns an integer of 8, 16, 32 or 64 bits.
func (e *Editor) Constant(bits int, value uint64) ID {
	if bits == 64 {
		return e.Declare(OpConstant, e.Int(64), ID(value), ID(value>>32))
	}
	return e.Declare(OpConstant, e.Int(bits), ID(value&(1<<bits-1)))
}

// Null returns the zero of any type.
func (e *Editor) Null(t ID) ID { return e.Declare(OpConstantNull, t) }

// FunctionPointer returns the address of a function.
func (e *Editor) FunctionPointer(id ID) ID {
	e.Require(CapabilityFunctionPointersINTEL)
	e.RequireExtension("SPV_INTEL_function_pointers")
	return e.Declare(OpConstantFunctionPointerINTEL, e.Pointer(StorageClassCodeSectionINTEL, e.Defined(id).ID(1)), id)
}

// AddVariable adds a variable of type t in the device's global memory.
func (e *Editor) AddVariable(name string, linkage Linkage, t, initial ID) ID {
	const class = StorageClassCrossWorkgroup
	id := e.AddGlobal(OpVariable, e.Pointer(class, t), ID(class), initial)
	e.SetLinkage(id, name, linkage)
	return id
}

// Reserve gives an id a type, so that it can be used before its instruction is added.
func (e *Editor) Reserve(id, t ID) { e.define(&Inst{Op: OpUndef, Type: t, Result: id}) }

// PutGlobal is like AddGlobal, for an instruction that already has a result id.
func (e *Editor) PutGlobal(in *Inst) { e.addGlobal(in) }
