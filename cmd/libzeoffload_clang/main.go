// Command libzeoffload_clang is built as a shared library, which clang loads as a pass plugin. It hands each
// device module to package pass, which compiles it to SPIR-V.
package main

// #include <stdlib.h>
import "C"

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
	"github.com/zeoffload/zeoffload/internal/toolchain/pass"
)

// zeoffloadCompile returns a module's SPIR-V, or sets *failure on an error. If the module is for another
// target, it returns nil and leaves *failure alone.
//
//export zeoffloadCompile
func zeoffloadCompile(module, machine unsafe.Pointer, size *C.size_t, failure **C.char) unsafe.Pointer {
	m := llvm.Wrap(module, machine)
	if !strings.HasPrefix(m.Triple(), "spirv") {
		return nil
	}
	code, err := pass.Compile(m)
	if err != nil {
		*failure = C.CString(fmt.Sprint("zeoffload: ", err))
		return nil
	}
	*size = C.size_t(len(code))
	return C.CBytes(code)
}

func main() {}
