package llvm

// #include "llvm.h"
import "C"

// Linkage says how a function or a variable is linked.
type Linkage int

// The linkages, with the C API's numbers.
const (
	External            Linkage = 0
	AvailableExternally Linkage = 1
	LinkOnceAny         Linkage = 2
	LinkOnceODR         Linkage = 3
	WeakAny             Linkage = 5
	WeakODR             Linkage = 6
	Internal            Linkage = 8
	Private             Linkage = 9
	Common              Linkage = 14
)

// Linkage returns a global's linkage.
func (v Value) Linkage() Linkage { return Linkage(C.LLVMGetLinkage(v.ref)) }

// SetLinkage sets a global's linkage, and resets its visibility to the default.
func (v Value) SetLinkage(linkage Linkage) {
	C.LLVMSetVisibility(v.ref, 0)
	C.LLVMSetLinkage(v.ref, C.int(linkage))
}

// IsDeclaration reports whether a global is defined in another module.
func (v Value) IsDeclaration() bool { return C.LLVMIsDeclaration(v.ref) != 0 }

// ValueType returns a function's type, or the type of a variable's contents.
func (v Value) ValueType() Type { return Type{C.LLVMGlobalGetValueType(v.ref)} }

// Initializer returns a variable's initial value.
func (v Value) Initializer() Value { return Value{C.LLVMGetInitializer(v.ref)} }

// SetInitializer sets a variable's initial value, which makes it a definition.
func (v Value) SetInitializer(value Value) { C.LLVMSetInitializer(v.ref, value.ref) }

// Aliasee returns the target of an alias.
func (v Value) Aliasee() Value { return Value{C.LLVMAliasGetAliasee(v.ref)} }

// IsIntrinsic reports whether a function is one of LLVM's own.
func (v Value) IsIntrinsic() bool { return C.LLVMGetIntrinsicID(v.ref) != 0 }

// Params returns a function's parameters.
func (v Value) Params() []Value {
	params := make([]Value, C.LLVMCountParams(v.ref))
	for i := range params {
		params[i].ref = C.LLVMGetParam(v.ref, C.uint(i))
	}
	return params
}

func (v Value) blocks() []Value {
	return list(C.LLVMGetFirstBasicBlock(v.ref), func(r C.Ref) C.Ref { return C.LLVMGetNextBasicBlock(r) })
}

// Blocks returns a function's instructions, block by block.
func (v Value) Blocks() (blocks [][]Value) {
	for _, block := range v.blocks() {
		blocks = append(blocks, list(C.LLVMGetFirstInstruction(block.ref), func(r C.Ref) C.Ref { return C.LLVMGetNextInstruction(r) }))
	}
	return blocks
}

// FirstInstruction returns the first instruction of a function.
func (v Value) FirstInstruction() Value {
	return Value{C.LLVMGetFirstInstruction(C.LLVMGetFirstBasicBlock(v.ref))}
}

// Instructions returns a function's instructions, in order.
func (v Value) Instructions() (all []Value) {
	for _, block := range v.Blocks() {
		all = append(all, block...)
	}
	return all
}

// MoveBodyTo moves a function's blocks and debug information to the declaration to. The leading parameters of
// to replace the function's own.
func (v Value) MoveBodyTo(to Value) {
	for _, block := range v.blocks() {
		C.LLVMRemoveBasicBlockFromParent(block.ref)
		C.LLVMAppendExistingBasicBlock(to.ref, block.ref)
	}
	params := to.Params()
	for i, param := range v.Params() {
		param.ReplaceUses(params[i])
	}
	C.LLVMSetSubprogram(to.ref, C.LLVMGetSubprogram(v.ref))
	C.LLVMSetSubprogram(v.ref, nil)
}

// Convention is a calling convention.
type Convention int

// The conventions of SPIR-V's targets.
const (
	SPIRFunction Convention = 75
	SPIRKernel   Convention = 76
)

// Convention returns the calling convention of a function or a call.
func (v Value) Convention() Convention {
	if v.Opcode() == Call {
		return Convention(C.LLVMGetInstructionCallConv(v.ref))
	}
	return Convention(C.LLVMGetFunctionCallConv(v.ref))
}

// SetConvention sets the calling convention of a function or a call.
func (v Value) SetConvention(c Convention) {
	if v.Opcode() == Call {
		C.LLVMSetInstructionCallConv(v.ref, C.uint(c))
	} else {
		C.LLVMSetFunctionCallConv(v.ref, C.uint(c))
	}
}

// wholeFunction is the attribute index for the function itself. The result has index 0, and parameters count
// from 1.
const wholeFunction = ^C.uint(0)

func attributeKind(name string) C.uint {
	return C.LLVMGetEnumAttributeKindForName(text(name), C.size_t(len(name)))
}

// HasAttribute reports whether a function has an attribute, such as "optnone".
func (v Value) HasAttribute(name string) bool {
	return C.LLVMGetEnumAttributeAtIndex(v.ref, wholeFunction, attributeKind(name)) != nil
}

// RemoveAttribute removes an attribute from a function or a call.
func (v Value) RemoveAttribute(name string) {
	if v.Opcode() == Call {
		C.LLVMRemoveCallSiteEnumAttribute(v.ref, wholeFunction, attributeKind(name))
	} else {
		C.LLVMRemoveEnumAttributeAtIndex(v.ref, wholeFunction, attributeKind(name))
	}
}

// RemoveParamAttribute removes an attribute from each of a function's parameters.
func (v Value) RemoveParamAttribute(name string) {
	for i := range v.Params() {
		C.LLVMRemoveEnumAttributeAtIndex(v.ref, C.uint(i+1), attributeKind(name))
	}
}

// CopyAttributes copies attributes from one function or call to another: those of the function itself, of its
// result, and of its first params parameters.
func (v Value) CopyAttributes(from Value, params int) {
	for i := -1; i <= params; i++ {
		for _, attribute := range from.attributes(C.uint(i)) {
			if v.Opcode() == Call {
				C.LLVMAddCallSiteAttribute(v.ref, C.uint(i), attribute.ref)
			} else {
				C.LLVMAddAttributeAtIndex(v.ref, C.uint(i), attribute.ref)
			}
		}
	}
}

func (v Value) attributes(index C.uint) []Value {
	if v.Opcode() == Call {
		attributes := make([]Value, C.LLVMGetCallSiteAttributeCount(v.ref, index))
		first, _ := refs(attributes)
		C.LLVMGetCallSiteAttributes(v.ref, index, first)
		return attributes
	}
	attributes := make([]Value, C.LLVMGetAttributeCountAtIndex(v.ref, index))
	first, _ := refs(attributes)
	C.LLVMGetAttributesAtIndex(v.ref, index, first)
	return attributes
}
