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
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

type module struct {
	*compiler.Binary
	library     *exec.Library
	kernelIndex map[string]int
	globalIndex map[string]int
	kernelNames []*C.char // the caller keeps these for as long as the module
	liveKernels atomic.Int32
	context     *context
	globals     *region // in strict mode, its writable data

	use      sync.RWMutex // each running kernel reads
	unloaded bool
}

type buildLog struct{ text string }

//export zecpuModuleCreate
func zecpuModuleCreate(handle C.ze_context_handle_t, device C.ze_device_handle_t, desc *C.ze_module_desc_t, out *C.ze_module_handle_t, log *C.ze_module_build_log_handle_t) result {
	c := contextOn(handle, device)
	switch {
	case c == nil:
		return nullHandle
	case desc == nil || desc.pInputModule == nil || out == nil:
		return nullPointer
	case desc.inputSize == 0:
		return C.ZE_RESULT_ERROR_INVALID_SIZE
	case desc.format > C.ZE_MODULE_FORMAT_NATIVE:
		return C.ZE_RESULT_ERROR_INVALID_ENUMERATION
	case desc.pConstants != nil && desc.pConstants.numConstants > 0 && (desc.pConstants.pConstantIds == nil || desc.pConstants.pConstantValues == nil):
		return nullPointer
	}
	m, text, code := newModule(c, desc)
	if log != nil {
		*log = C.ze_module_build_log_handle_t(buildLogs.add(&buildLog{text}))
	}
	if code == success {
		c.children.Add(1)
		*out = C.ze_module_handle_t(modules.add(m))
	}
	return code
}

// newModule ignores the build flags, which are meant for a GPU's compiler.
func newModule(c *context, desc *C.ze_module_desc_t) (_ *module, log string, _ result) {
	input := unsafe.Slice((*byte)(unsafe.Pointer(desc.pInputModule)), desc.inputSize)
	build, refused := compiler.FromSPIRV, result(C.ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)
	if desc.format == C.ZE_MODULE_FORMAT_NATIVE {
		build, refused, input = compiler.FromNative, C.ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, bytes.Clone(input)
	} else if desc.pConstants != nil && desc.pConstants.numConstants > 0 {
		var err error
		if input, err = specialize(input, desc.pConstants); err != nil {
			return nil, err.Error(), refused
		}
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
	m := &module{Binary: binary, library: library, context: c, kernelIndex: map[string]int{}, globalIndex: make(map[string]int, len(face.Variables))}
	if c.strict {
		if err := m.shieldGlobals(); err != nil {
			return nil, errors.Join(err, library.Close()).Error(), C.ZE_RESULT_ERROR_MODULE_LINK_FAILURE
		}
	}
	for i, k := range face.Kernels {
		m.kernelIndex[k.Name], m.kernelNames = i, append(m.kernelNames, C.CString(k.Name))
	}
	for i, v := range face.Variables {
		m.globalIndex[v.Name] = i
	}
	return m, strings.Join(binary.Notes, "\n"), success
}

// specialize gives specialisation constants their values. Level Zero passes no
// sizes, so they come from the module, and ids that it lacks are ignored.
func specialize(code []byte, constants *C.ze_module_constants_t) ([]byte, error) {
	m, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	sizes, values := m.SpecConstants(), map[uint32]uint64{}
	pointers := unsafe.Slice(constants.pConstantValues, constants.numConstants)
	for i, id := range unsafe.Slice(constants.pConstantIds, constants.numConstants) {
		if size, ok := sizes[uint32(id)]; ok && pointers[i] != nil {
			var bits uint64
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&bits)), 8), unsafe.Slice((*byte)(pointers[i]), size))
			values[uint32(id)] = bits
		}
	}
	m.Specialize(values)
	return m.Bytes(), nil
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
	m.use.Lock()
	defer m.use.Unlock()
	m.unloaded = true
	m.context.children.Add(-1)
	var err error
	if m.globals != nil {
		err = m.globals.remove()
	}
	return released(errors.Join(err, m.library.Close()))
}

//export zecpuModuleGetProperties
func zecpuModuleGetProperties(handle C.ze_module_handle_t, p *C.ze_module_properties_t) result {
	switch {
	case modules.get(unsafe.Pointer(handle)) == nil:
		return nullHandle
	case p == nil:
		return nullPointer
	}
	p.flags = 0 // a module with an import that the driver can't supply doesn't build
	return success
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
