package exec

// #include <stdint.h>
import "C"

import (
	"runtime/cgo"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
)

//export zecpuMapSpan
func zecpuMapSpan(size, alignment C.uint64_t, mapping *C.uintptr_t) *C.char {
	block, err := hostmem.Alloc(int(size), int(alignment))
	if err != nil {
		return nil
	}
	*mapping = C.uintptr_t(cgo.NewHandle(block))
	return (*C.char)(block.Pointer())
}

//export zecpuUnmapSpan
func zecpuUnmapSpan(mapping C.uintptr_t) {
	_ = cgo.Handle(mapping).Value().(*hostmem.Block).Free() // the kernel's free can't report an error
	cgo.Handle(mapping).Delete()
}
