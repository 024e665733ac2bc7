package exec

/*
#include <stdint.h>
#include <stdlib.h>
*/
import "C"

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/cpu/check"
)

//export zecpuArrayMade
func zecpuArrayMade(elements C.uintptr_t, size C.uint64_t) {
	check.AddArray(uint64(elements), uint64(size))
}

//export zecpuArrayFreed
func zecpuArrayFreed(elements C.uintptr_t, block unsafe.Pointer) {
	// The array is known, so any error is about other memory that left the quarantine.
	_ = check.Free(uint64(elements), func() error {
		C.free(block)
		return nil
	})
}
