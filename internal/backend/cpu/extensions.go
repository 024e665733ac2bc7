package cpu

// The extension structures that come in pNext.
//
// One in a descriptor says what the call is to do, so any but a known hint is
// refused. One in a structure of properties asks a further question, and is
// answered if the driver knows it.

// #include "table.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
)

// extension is how every such structure starts.
type extension C.ze_base_properties_t

// field returns the first member that follows pNext.
func field[T C.uint32_t | C.size_t | [3]C.uint32_t | [2]C.uint32_t](x *extension) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(x), unsafe.Sizeof(*x)))
}

var errBadChain = errors.New("pNext is neither null nor a chain of extension structures")

// eachExtension stops at visit's first error. A chain comes as a number, as it
// may be anything, and Go's runtime stops at a pointer to the first page.
func eachExtension(next uintptr, visit func(*extension) error) (err error) {
	const longest = 64 // a longer chain is a cycle
	walk := func() {
		for count := 0; next != 0 && err == nil; count++ {
			if count == longest || next < uintptr(os.Getpagesize()) {
				err = errBadChain
				return
			}
			x := (*extension)(asHandle(next))
			err = visit(x)
			next = uintptr(x.pNext)
		}
	}
	if next != 0 && !survives(walk) {
		return errBadChain
	}
	return err
}

// refusedNames has the structures that programs are known to pass, for the error.
var refusedNames = map[C.ze_structure_type_t]string{
	C.ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC:   "export of memory",
	C.ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD:     "export of memory",
	C.ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_WIN32:  "export of memory",
	C.ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD:     "import of memory",
	C.ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_WIN32:  "import of memory",
	C.ZECPU_TYPE_MAP_SYSTEM_MEMORY:                    "mapping of system memory",
	C.ZE_STRUCTURE_TYPE_RAYTRACING_MEM_ALLOC_EXT_DESC: "memory for ray tracing",
	C.ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC:       "a module of several inputs",
	C.ZECPU_TYPE_COUNTER_BASED_POOL:                   "counter-based events",
	C.ZECPU_TYPE_MUTABLE_LIST:                         "a mutable command list",
}

func (x *extension) refuse() error {
	if name := refusedNames[x.stype]; name != "" {
		return fmt.Errorf("pNext asks for %s (structure type %#x), which the CPU device lacks", name, x.stype)
	}
	return fmt.Errorf("pNext has a structure of type %#x, which the CPU device doesn't know", x.stype)
}

// isHint reports whether a call means the same without the structure.
func (x *extension) isHint() bool {
	switch x.stype {
	case C.ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, C.ZECPU_TYPE_RELAXED_LIMITS: // the only limit is the machine's memory
		return true
	case C.ZE_STRUCTURE_TYPE_MEMORY_COMPRESSION_HINTS_EXT_DESC, C.ZE_STRUCTURE_TYPE_POWER_SAVING_HINT_EXP_DESC,
		C.ZE_STRUCTURE_TYPE_SCHEDULING_HINT_EXP_DESC, C.ZECPU_TYPE_COPY_OFFLOAD_HINT:
		return true
	case C.ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC: // with no kind of export
		return *field[C.uint32_t](x) == 0
	case C.ZECPU_TYPE_EVENT_SYNC_MODE:
		return *field[C.uint32_t](x)&^(C.ZECPU_SYNC_LOW_POWER|C.ZECPU_SYNC_INTERRUPT) == 0
	}
	return false
}

// checkExtensions takes a descriptor's pNext.
func checkExtensions(next uintptr) result {
	err := eachExtension(next, func(x *extension) error {
		if x.isHint() {
			return nil
		}
		return x.refuse()
	})
	switch {
	case err == nil:
		return success
	case errors.Is(err, errBadChain):
		return explain(badArgument, err)
	}
	return explain(unsupported, err)
}

// answerExtensions takes the pNext of a query. Programs often leave that unset,
// so what is no chain is not an error. k is nil unless the query is about a kernel.
func answerExtensions(next uintptr, k *kernel) result {
	err := eachExtension(next, func(x *extension) error {
		switch x.stype {
		case C.ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD, C.ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_WIN32:
			return x.refuse() // the caller would go on to use the handle
		case C.ZE_STRUCTURE_TYPE_EU_COUNT_EXT:
			*field[C.uint32_t](x) = C.uint32_t(exec.Workers())
		case C.ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES:
			const all = C.ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_LOAD_STORE | C.ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_LOAD_STORE |
				C.ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD | C.ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD |
				C.ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_MIN_MAX | C.ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_MIN_MAX
			*field[[3]C.uint32_t](x) = [3]C.uint32_t{all, all, all}
		case C.ZE_STRUCTURE_TYPE_KERNEL_PREFERRED_GROUP_SIZE_PROPERTIES:
			if k != nil {
				*field[C.uint32_t](x) = C.uint32_t(max(k.code.Lanes(), k.SubgroupSize, 1))
			}
		case C.ZECPU_TYPE_KERNEL_MAX_GROUP_SIZE:
			*field[C.uint32_t](x) = abi.MaxGroupSize
		// The device has none of the rest, and says so.
		case C.ZE_STRUCTURE_TYPE_SCHEDULING_HINT_EXP_PROPERTIES, C.ZE_STRUCTURE_TYPE_DRIVER_MEMORY_FREE_EXT_PROPERTIES,
			C.ZECPU_TYPE_DDI_HANDLES, C.ZECPU_TYPE_KERNEL_TIMESTAMP_QUERIES, C.ZECPU_TYPE_EVENT_PROPERTIES:
			*field[C.uint32_t](x) = 0
		case C.ZE_STRUCTURE_TYPE_DEVICE_RAYTRACING_EXT_PROPERTIES, C.ZECPU_TYPE_MUTABLE_LIST_PROPERTIES:
			*field[[2]C.uint32_t](x) = [2]C.uint32_t{}
		case C.ZE_STRUCTURE_TYPE_CACHE_RESERVATION_EXT_DESC:
			*field[C.size_t](x) = 0
		}
		return nil
	})
	if err != nil && !errors.Is(err, errBadChain) {
		return explain(unsupported, err)
	}
	return success
}
