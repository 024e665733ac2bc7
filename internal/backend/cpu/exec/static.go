package exec

// A statically linked program has no shared C library for a kernel binary to call. Loading the system's would
// crash, unless it were exactly the release that the program was linked with. So in such a program the binary
// depends on no library, and is bound to the program's own copies of the functions.

/*
#cgo LDFLAGS: -lm
#include <stdlib.h>
void *zecpu_library_function(const char *name);
*/
import "C"

import (
	"bytes"
	"debug/elf"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
)

// libraryFunction returns the program's copy of a function of the C library, or nil.
func libraryFunction(name string) unsafe.Pointer {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.zecpu_library_function(text)
}

// weakenLibraryCalls returns a copy of a binary in which its references to the C library are weak, so that the
// dynamic loader accepts it with those functions unresolved.
func weakenLibraryCalls(binary []byte) ([]byte, error) {
	f, err := elffile.Open(binary)
	if err != nil {
		return nil, err
	}
	symbols, err := f.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	binary = bytes.Clone(binary)
	table := binary[f.SectionByType(elf.SHT_DYNSYM).Offset:]
	for i, s := range symbols { // DynamicSymbols omits the table's first entry
		if s.Section == elf.SHN_UNDEF && libraryFunction(s.Name) != nil {
			entry := table[(i+1)*elf.Sym64Size:]
			entry[unsafe.Offsetof(elf.Sym64{}.Info)] = elf.ST_INFO(elf.STB_WEAK, elf.ST_TYPE(s.Info))
		}
	}
	return binary, nil
}
