package zetest

/*
#include <stdint.h>
#include <stdlib.h>

uint32_t (*zt_init_drivers)(uint32_t *count, void *drivers, void *desc);
void *zt_strict_desc;

uint32_t zt_get_strict_driver(uint32_t *count, void *drivers) { return zt_init_drivers(count, drivers, zt_strict_desc); }
*/
import "C"

import (
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Strict is the look-up of a driver whose one device is the CPU in strict mode, whatever the environment says.
func Strict(name string) unsafe.Pointer {
	if name != "zeDriverGet" {
		return capi.Lookup(name)
	}
	prepareStrictRequest()
	return C.zt_get_strict_driver
}

var prepareStrictRequest = sync.OnceFunc(func() {
	type request struct {
		desc      spec.InitDriverTypeDesc
		extension spec.ZeoffloadDriverDesc
	}
	r := (*request)(C.calloc(1, C.size_t(unsafe.Sizeof(request{}))))
	r.extension = spec.ZeoffloadDriverDesc{Stype: spec.StructureTypeZeoffloadDriverDesc, Backend: spec.ZeoffloadBackendCpu, Strict: 1}
	r.desc.Stype = spec.StructureTypeInitDriverTypeDesc
	r.desc.PNext = uintptr(unsafe.Pointer(&r.extension))
	r.desc.Flags = spec.InitDriverTypeFlagGpu
	C.zt_strict_desc = unsafe.Pointer(&r.desc)
	C.zt_init_drivers = (*[0]byte)(capi.Lookup("zeInitDrivers"))
})
