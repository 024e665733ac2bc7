package exec

/*
#include "check.h"
*/
import "C"

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
)

//export zecpuArrayMade
func zecpuArrayMade(elements C.uintptr_t, size C.uint64_t) {
	check.AddArray(uint64(elements), uint64(size))
}

//export zecpuArrayFreed
func zecpuArrayFreed(elements C.uintptr_t, block *C.char) {
	// This array is certainly registered, so an error can only concern other memory that left the quarantine.
	_ = check.Free(uint64(elements), func() error {
		C.zecpu_check_release(block)
		return nil
	})
}
