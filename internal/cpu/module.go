package cpu

/*
#include <stdlib.h>
#include <level_zero/ze_api.h>
*/
import "C"

import (
	"bytes"
	"errors"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/cpu/exec"
)

type module struct {
	*compiler.Binary
	library     *exec.Library
	kernelIndex map[string]int
	globalIndex map[string]int
	kernelNames []*C.char // the caller keeps these for as long as the module
	liveKernels atomic.Int32
}

type buildLog struct{ text string }

//export zecpuModuleCreate
func zecpuModuleCreate(c C.ze_context_handle_t, device C.ze_device_handle_t, desc *C.ze_module_desc_t, out *C.ze_module_handle_t, log *C.ze_module_build_log_handle_t) result {
	switch {
	case contexts.get(unsafe.Pointer(c)) == nil || device != theDevice:
		return nullHandle
	case desc == nil || desc.pInputModule == nil || out == nil:
		return nullPointer
	case desc.inputSize == 0:
		return C.ZE_RESULT_ERROR_INVALID_SIZE
	case desc.format > C.ZE_MODULE_FORMAT_NATIVE:
		return C.ZE_RESULT_ERROR_INVALID_ENUMERATION
	case desc.pConstants != nil && desc.pConstants.numConstants > 0:
		return unsupported
	}
	m, text, code := newModule(desc)
	if log != nil {
		*log = C.ze_module_build_log_handle_t(buildLogs.add(&buildLog{text}))
	}
	if code == success {
		*out = C.ze_module_handle_t(modules.add(m))
	}
	return code
}

// newModule ignores the build flags, which are meant for a GPU's compiler.
func newModule(desc *C.ze_module_desc_t) (_ *module, log string, _ result) {
	input := unsafe.Slice((*byte)(unsafe.Pointer(desc.pInputModule)), desc.inputSize)
	build, refused := compiler.FromSPIRV, result(C.ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)
	if desc.format == C.ZE_MODULE_FORMAT_NATIVE {
		build, refused, input = compiler.FromNative, C.ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, bytes.Clone(input)
	}
	binary, err := build(input)
	switch {
	case errors.Is(err, compiler.ErrNoCompiler):
		return nil, err.Error(), C.ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE
	case err != nil:
		return nil, err.Error(), refused
	}
	library, err := exec.Load(binary.Data)
	if err != nil {
		return nil, err.Error(), C.ZE_RESULT_ERROR_MODULE_LINK_FAILURE
	}
	face := binary.Interface
	m := &module{Binary: binary, library: library, kernelIndex: map[string]int{}, globalIndex: make(map[string]int, len(face.Variables))}
	for i, k := range face.Kernels {
		m.kernelIndex[k.Name], m.kernelNames = i, append(m.kernelNames, C.CString(k.Name))
	}
	for i, v := range face.Variables {
		m.globalIndex[v.Name] = i
	}
	return m, strings.Join(binary.Notes, "\n"), success
}

//export zecpuModuleDestroy
func zecpuModuleDestroy(handle C.ze_module_handle_t) result {
	if m := modules.get(unsafe.Pointer(handle)); m != nil && m.liveKernels.Load() > 0 {
		return inUse
	}
	m := modules.remove(unsafe.Pointer(handle))
	if m == nil {
		return nullHandle
	}
	for _, name := range m.kernelNames {
		C.free(unsafe.Pointer(name))
	}
	return released(m.library.Close())
}

//export zecpuModuleBuildLogGetString
func zecpuModuleBuildLogGetString(handle C.ze_module_build_log_handle_t, size *C.size_t, out *C.char) result {
	log := buildLogs.get(unsafe.Pointer(handle))
	if log == nil {
		return nullHandle
	}
	return answerBytes(size, unsafe.Pointer(out), []byte(log.text+"\x00"))
}

//export zecpuModuleBuildLogDestroy
func zecpuModuleBuildLogDestroy(handle C.ze_module_build_log_handle_t) result {
	return buildLogs.destroy(unsafe.Pointer(handle))
}

//export zecpuModuleGetNativeBinary
func zecpuModuleGetNativeBinary(handle C.ze_module_handle_t, size *C.size_t, out *C.uint8_t) result {
	m := modules.get(unsafe.Pointer(handle))
	if m == nil {
		return nullHandle
	}
	return answerBytes(size, unsafe.Pointer(out), m.Data)
}

//export zecpuModuleGetKernelNames
func zecpuModuleGetKernelNames(handle C.ze_module_handle_t, count *C.uint32_t, names **C.char) result {
	m := modules.get(unsafe.Pointer(handle))
	if m == nil {
		return nullHandle
	}
	return answer(count, names, m.kernelNames...)
}

//export zecpuModuleGetGlobalPointer
func zecpuModuleGetGlobalPointer(handle C.ze_module_handle_t, name *C.char, size *C.size_t, address *unsafe.Pointer) result {
	m := modules.get(unsafe.Pointer(handle))
	switch {
	case m == nil:
		return nullHandle
	case name == nil:
		return nullPointer
	}
	i, ok := m.globalIndex[C.GoString(name)]
	if !ok {
		return C.ZE_RESULT_ERROR_INVALID_GLOBAL_NAME
	}
	if size != nil {
		*size = C.size_t(m.Interface.Variables[i].Size)
	}
	if address != nil {
		*address = m.library.Globals[i]
	}
	return success
}
