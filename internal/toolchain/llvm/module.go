// Package llvm is a thin binding of LLVM's C API, for code that runs inside clang. It links no LLVM library.
// Its symbols are resolved when clang loads the plugin, so it can't be called in any other process. This is
// what lets one plugin binary work with both clang 22 and clang 23.
package llvm

/*
#cgo LDFLAGS: -Wl,--unresolved-symbols=ignore-all
#include "llvm.h"
*/
import "C"

import (
	"errors"
	"unsafe"
)

// Module is a translation unit, with the target machine that will compile it.
type Module struct{ ref, context, machine C.Ref }

// Wrap takes an llvm::Module and an llvm::TargetMachine.
func Wrap(module, machine unsafe.Pointer) Module {
	return Module{C.Ref(module), C.LLVMGetModuleContext(C.Ref(module)), C.Ref(machine)}
}

// Version returns LLVM's major version.
func Version() int {
	var major, minor, patch C.uint
	C.LLVMGetVersion(&major, &minor, &patch)
	return int(major)
}

// text returns s as a C string in Go memory. C must not keep it after the call.
func text(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(append([]byte(s), 0)))) }

// noName is the empty name, for results that need none.
var noName = C.CString("")

// list copies one of LLVM's linked lists into a slice, so that the caller can erase elements while iterating.
func list(first C.Ref, next func(C.Ref) C.Ref) (values []Value) {
	for ref := first; ref != nil; ref = next(ref) {
		values = append(values, Value{ref})
	}
	return values
}

// Triple returns the module's target.
func (m Module) Triple() string { return C.GoString(C.LLVMGetTarget(m.ref)) }

// HasFlag reports whether the module has a module flag, such as "openmp".
func (m Module) HasFlag(key string) bool {
	return C.LLVMGetModuleFlag(m.ref, text(key), C.size_t(len(key))) != nil
}

// Functions lists the definitions and declarations, in order.
func (m Module) Functions() []Value {
	return list(C.LLVMGetFirstFunction(m.ref), func(r C.Ref) C.Ref { return C.LLVMGetNextFunction(r) })
}

// Variables lists the global variables.
func (m Module) Variables() []Value {
	return list(C.LLVMGetFirstGlobal(m.ref), func(r C.Ref) C.Ref { return C.LLVMGetNextGlobal(r) })
}

// Aliases lists the global aliases.
func (m Module) Aliases() []Value {
	return list(C.LLVMGetFirstGlobalAlias(m.ref), func(r C.Ref) C.Ref { return C.LLVMGetNextGlobalAlias(r) })
}

// Instructions lists the instructions of every function.
func (m Module) Instructions() (all []Value) {
	for _, f := range m.Functions() {
		all = append(all, f.Instructions()...)
	}
	return all
}

// Variable returns the global variable of that name, or nil.
func (m Module) Variable(name string) Value { return Value{C.LLVMGetNamedGlobal(m.ref, text(name))} }

// AddVariable declares a global variable.
func (m Module) AddVariable(name string, t Type, space int) Value {
	return Value{C.LLVMAddGlobalInAddressSpace(m.ref, t.ref, text(name), C.uint(space))}
}

// AddFunction declares a function. If the name is taken, it gets a suffix.
func (m Module) AddFunction(name string, t Type) Value {
	f := Value{C.LLVMAddFunction(m.ref, text(name), t.ref)}
	f.SetConvention(SPIRFunction)
	return f
}

// Function returns the function of that name, which it declares if the module has none.
func (m Module) Function(name string, t Type) Value {
	if f := C.LLVMGetNamedFunction(m.ref, text(name)); f != nil {
		return Value{f}
	}
	return m.AddFunction(name, t)
}

// StripDebugInfo removes all debug information.
func (m Module) StripDebugInfo() { C.LLVMStripModuleDebugInfo(m.ref) }

// String returns the module as LLVM's text.
func (m Module) String() string {
	message := C.LLVMPrintModuleToString(m.ref)
	defer C.LLVMDisposeMessage(message)
	return C.GoString(message)
}

// RunPasses runs a pass pipeline, written in opt's syntax. The vectorizers are off, as the device's compiler
// vectorizes.
func (m Module) RunPasses(pipeline string) error {
	options := C.LLVMCreatePassBuilderOptions()
	defer C.LLVMDisposePassBuilderOptions(options)
	C.LLVMPassBuilderOptionsSetLoopVectorization(options, 0)
	C.LLVMPassBuilderOptionsSetSLPVectorization(options, 0)
	return takeError(C.LLVMRunPasses(m.ref, text(pipeline), m.machine, options))
}

// RunPassesOn runs function passes on one function.
func (m Module) RunPassesOn(function Value, pipeline string) error {
	options := C.LLVMCreatePassBuilderOptions()
	defer C.LLVMDisposePassBuilderOptions(options)
	return takeError(C.LLVMRunPassesOnFunction(function.ref, text(pipeline), m.machine, options))
}

func takeError(failure C.Ref) error {
	if failure == nil {
		return nil
	}
	message := C.LLVMGetErrorMessage(failure)
	defer C.LLVMDisposeErrorMessage(message)
	return errors.New(C.GoString(message))
}

// Emit runs the back end, and returns its object file.
func (m Module) Emit() ([]byte, error) {
	const objectFile = 1
	var message *C.char
	var buffer C.Ref
	if C.LLVMTargetMachineEmitToMemoryBuffer(m.machine, m.ref, objectFile, &message, &buffer) != 0 {
		defer C.LLVMDisposeMessage(message)
		return nil, errors.New(C.GoString(message))
	}
	defer C.LLVMDisposeMemoryBuffer(buffer)
	return C.GoBytes(unsafe.Pointer(C.LLVMGetBufferStart(buffer)), C.int(C.LLVMGetBufferSize(buffer))), nil
}

// SetOption sets one of LLVM's own options for the rest of the process, as -mllvm does.
func SetOption(option string) {
	args := []*C.char{C.CString("clang"), C.CString(option)} // LLVM keeps them
	C.LLVMParseCommandLineOptions(C.int(len(args)), &args[0], noName)
}
