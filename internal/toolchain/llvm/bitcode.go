package llvm

// #include "llvm.h"
import "C"

import (
	"fmt"
	"os"
	"unsafe"
)

// ReadBitcode reads another module into m's context, which then owns it. The two modules share their types and
// simple constants. The new module has no target machine.
func (m Module) ReadBitcode(path string) (Module, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Module{}, err
	}
	buffer := C.LLVMCreateMemoryBufferWithMemoryRangeCopy((*C.char)(unsafe.Pointer(unsafe.SliceData(data))), C.size_t(len(data)), noName)
	defer C.LLVMDisposeMemoryBuffer(buffer)
	var module C.Ref
	if C.LLVMParseBitcodeInContext2(m.context, buffer, &module) != 0 {
		return Module{}, fmt.Errorf("%s is not bitcode", path)
	}
	return Module{ref: module, context: m.context}, nil
}
