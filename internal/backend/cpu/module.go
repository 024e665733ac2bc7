package cpu

/*
#include <stdlib.h>
#include <level_zero/ze_api.h>
*/
import "C"

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/compiler/lower"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

type module struct {
	context     *context
	source      compiler.Input // as it was given
	code        []byte         // its SPIR-V
	face        *spirv.Interface
	isLibrary   bool
	kernelIndex map[string]int
	globalIndex map[string]int
	functions   map[string]bool // that it exports
	kernelNames []*C.char       // the caller keeps these for as long as the module
	liveKernels atomic.Int32
	hasImports  bool
	quirks      moduleQuirks

	// A module that has imports is built when it is linked. The context's linking lock guards these.
	linkage
	binary  []byte
	library *exec.Library
	globals *region // in strict mode, its writable data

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
	case desc == nil || out == nil:
		return nullPointer
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	switch {
	case desc.pInputModule == nil:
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

// newModule ignores most build flags, as they are meant for a GPU's compiler.
func newModule(c *context, desc *C.ze_module_desc_t) (_ *module, log string, _ result) {
	flags := strings.Fields(C.GoString(desc.pBuildFlags))
	m := &module{context: c, isLibrary: slices.Contains(flags, "-library-compilation")}
	m.quirks.largeBuffers = slices.Contains(flags, largeBuffersOption)
	m.source = compiler.Input{Code: bytes.Clone(bytesAt(unsafe.Pointer(desc.pInputModule), int(desc.inputSize))), Native: desc.format == C.ZE_MODULE_FORMAT_NATIVE}
	refused := result(C.ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)
	if m.source.Native {
		refused = C.ZE_RESULT_ERROR_INVALID_NATIVE_BINARY
	} else if desc.pConstants != nil && desc.pConstants.numConstants > 0 {
		var err error
		if m.source.Code, err = specialize(m.source.Code, desc.pConstants); err != nil {
			return nil, err.Error(), refused
		}
	}
	j := &job{module: m, units: []*module{m}}
	binary, err := compiler.Build(m.input())
	switch m.hasImports = errors.As(err, new(lower.Unresolved)); {
	case m.hasImports:
		m.describe(binary)
		return m, "", success
	case errors.Is(err, compiler.ErrNoCompiler):
		return nil, err.Error(), C.ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE
	case err != nil:
		return nil, err.Error(), refused
	}
	library, err := exec.Load(binary.Data)
	if err == nil {
		j.binary, j.library = binary, library
		if err = errors.Join(j.bind(nil), m.install(binary, library)); err != nil {
			c.linking.Lock()
			err = errors.Join(err, m.unload(), c.unlockLinking())
		}
	}
	if err != nil {
		return nil, err.Error(), C.ZE_RESULT_ERROR_MODULE_LINK_FAILURE
	}
	m.describe(binary)
	return m, strings.Join(binary.Notes, "\n"), success
}

// input is the module by itself.
func (m *module) input() compiler.Input {
	in := m.source
	in.Library, in.Checked, in.Host = m.isLibrary, m.context.checked, map[string]bool{}
	for name, function := range m.context.imports {
		in.Host[name] = function != nil
	}
	return in
}

func (m *module) describe(b *compiler.Binary) {
	m.code, m.face = b.Code, b.Interface
	m.kernelIndex, m.globalIndex, m.functions = map[string]int{}, make(map[string]int, len(m.face.Variables)), map[string]bool{}
	for i, k := range m.face.Kernels {
		m.kernelIndex[k.Name], m.kernelNames = i, append(m.kernelNames, C.CString(k.Name))
	}
	for i, v := range m.face.Variables {
		m.globalIndex[v.Name] = i
	}
	for _, f := range m.face.Functions {
		m.functions[f.Name] = true
	}
}

func (m *module) exports(name string) bool {
	_, variable := m.globalIndex[name]
	return variable || m.functions[name]
}

func (m *module) install(b *compiler.Binary, library *exec.Library) error {
	m.binary, m.library = b.Data, library
	if err := m.addExtent(); err != nil {
		return err
	}
	if m.context.strict {
		return m.shieldGlobals()
	}
	return nil
}

// unload needs the linking lock.
func (m *module) unload() (err error) {
	m.removeExtent()
	if m.globals != nil {
		err = m.globals.remove()
	}
	if m.library != nil {
		m.context.retired = append(m.context.retired, m.library)
	}
	m.globals, m.library = nil, nil
	return err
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
	return released(m.release())
}

//export zecpuModuleGetProperties
func zecpuModuleGetProperties(handle C.ze_module_handle_t, p *C.ze_module_properties_t) result {
	m := modules.get(unsafe.Pointer(handle))
	switch {
	case m == nil:
		return nullHandle
	case p == nil:
		return nullPointer
	}
	p.flags = C.ze_module_property_flags_t(cBool(m.hasImports)) * C.ZE_MODULE_PROPERTY_FLAG_IMPORTS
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
	m.context.linking.Lock()
	data := m.binary
	m.context.linking.Unlock()
	if data == nil { // it is not linked yet, and a load of this binary won't be either
		in := m.input()
		in.Lenient = true
		b, err := compiler.Build(in)
		if err != nil {
			return explain(C.ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, err)
		}
		data = b.Data
	}
	return answerBytes(size, unsafe.Pointer(out), data)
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
	switch {
	case !ok:
		return C.ZE_RESULT_ERROR_INVALID_GLOBAL_NAME
	case !m.expose():
		return unlinked
	}
	if size != nil {
		*size = C.size_t(m.face.Variables[i].Size)
	}
	if address != nil {
		*address = m.library.Globals[i]
	}
	return success
}
