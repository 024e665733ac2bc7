package core

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Module is a ze_module_handle_t. One that has imports is built when it is linked; see link.go.
type Module struct {
	handle  spec.ModuleHandle
	context *Context
	source  full.Source // as the client gave it, with no other module
	quirks  moduleQuirks

	// These describe it, and never change.
	spirv         []byte
	face          *spirv.Interface
	kernelIndex   map[string]int
	variableIndex map[string]int
	functions     map[string]bool // that it exports
	noAddresses   error           // why those have no addresses, if they have none; see function.go
	hasImports    bool            // that the device doesn't supply
	kernelNames   []*byte         // as C strings, which the client may keep as long as the module
	pins          runtime.Pinner  // of those strings

	liveKernels atomic.Int32
	linkage

	inUse   sync.RWMutex // each running kernel holds it for reading
	stopped bool         // it is destroyed, so its kernels must not run; inUse guards it
}

// ModuleCreate is zeModuleCreate.
func (c *Context) ModuleCreate(d *Device, desc *spec.ModuleDesc, out *spec.ModuleHandle, log *spec.ModuleBuildLogHandle) error {
	switch {
	case d != c.device:
		return errNullHandle
	case desc.Format > spec.ModuleFormatNative:
		return errEnumeration
	}
	inputs, err := inputsOf(desc)
	if err != nil {
		return err
	}
	defer traceBuild("build", len(inputs[0].code), time.Now())
	m := &Module{context: c}
	text, err := m.create(inputs, desc.Format == spec.ModuleFormatNative)
	giveLog(log, text, err)
	if err != nil {
		return Because(m.resultOfFailedBuild(err), err)
	}
	c.children.Add(1)
	m.handle = modules.add(m)
	*out = m.handle
	return nil
}

func (m *Module) resultOfFailedBuild(err error) spec.Result {
	switch {
	case errors.Is(err, full.ErrNoCompiler):
		return spec.ResultErrorDependencyUnavailable
	case errors.Is(err, full.ErrLoad):
		return spec.ResultErrorModuleLinkFailure
	case m.source.Native:
		return spec.ResultErrorInvalidNativeBinary
	}
	return spec.ResultErrorModuleBuildFailure
}

// create builds the module by itself, and returns the log.
func (m *Module) create(inputs []input, native bool) (log string, err error) {
	m.source, err = m.context.sourceOf(inputs, native)
	if err != nil {
		return "", err
	}
	m.quirks.largeBuffers = hasOption(&m.source, largeBuffersOption)
	if rewrite := m.context.device.options.Rewrite; rewrite != nil && !m.source.Native {
		code, more, err := rewrite(m.source.Code)
		if err != nil {
			return "", err
		}
		m.source.Code = code
		m.source.Options = strings.TrimSpace(m.source.Options + " " + more)
	}
	built, err := m.build()
	if err != nil {
		return "", err
	}
	m.hasImports = len(built.Unresolved) > 0
	if !m.hasImports {
		m.loaded = m.context.newLoaded(built)
		if err := m.loaded.bind([]full.Module{built.Module}); err != nil {
			return "", errors.Join(err, m.loaded.close())
		}
	}
	m.describe(built)
	return built.Log, nil
}

func (m *Module) describe(built *full.Built) {
	m.spirv = built.SPIRV
	m.face = built.Interface
	m.kernelIndex = make(map[string]int, len(m.face.Kernels))
	for i, k := range m.face.Kernels {
		m.kernelIndex[k.Name] = i
		name := &cString(k.Name)[0]
		m.pins.Pin(name)
		m.kernelNames = append(m.kernelNames, name)
	}
	m.variableIndex = make(map[string]int, len(m.face.Variables))
	for i, v := range m.face.Variables {
		m.variableIndex[v.Name] = i
	}
	m.functions = make(map[string]bool, len(m.face.Functions))
	for _, f := range m.face.Functions {
		m.functions[f.Name] = true
	}
}

func (m *Module) exports(name string) bool {
	_, isVariable := m.variableIndex[name]
	return isVariable || m.functions[name]
}

// Destroy is zeModuleDestroy. It waits for the module's kernels that are running.
func (m *Module) Destroy() error {
	if m.liveKernels.Load() > 0 {
		return errInUse
	}
	if err := modules.remove(m.handle); err != nil {
		return err
	}
	m.pins.Unpin()
	m.inUse.Lock()
	m.stopped = true
	m.inUse.Unlock()
	m.context.children.Add(-1)
	return m.release()
}

// GetProperties is zeModuleGetProperties.
func (m *Module) GetProperties(p *spec.ModuleProperties) error {
	p.Flags = 0
	if m.hasImports {
		p.Flags = spec.ModulePropertyFlagImports
	}
	return nil
}

// GetNativeBinary is zeModuleGetNativeBinary. The binary of a module that is not linked yet has to be linked when it is loaded.
func (m *Module) GetNativeBinary(size *uintptr, out *byte) error {
	m.context.linking.Lock()
	loaded := m.loaded
	m.context.linking.Unlock()
	if loaded != nil {
		Enumerate(size, out, loaded.native)
		return nil
	}
	source := m.source
	source.NativeOnly = true
	built, err := m.context.backend.Build(&source)
	if err != nil {
		return Because(spec.ResultErrorModuleBuildFailure, err)
	}
	Enumerate(size, out, built.Native)
	return nil
}

// GetKernelNames is zeModuleGetKernelNames.
func (m *Module) GetKernelNames(count *uint32, out **byte) error {
	if *count == 0 || out == nil {
		*count = uint32(len(m.kernelNames))
		return nil
	}
	// The array may hold garbage, which a store of Go pointers would show to the collector.
	*count = min(*count, uint32(len(m.kernelNames)))
	addresses := unsafe.Slice((*uintptr)(unsafe.Pointer(out)), *count)
	for i := range addresses {
		addresses[i] = uintptr(unsafe.Pointer(m.kernelNames[i]))
	}
	return nil
}

// GetGlobalPointer is zeModuleGetGlobalPointer.
func (m *Module) GetGlobalPointer(name string, size, address *uintptr) error {
	index, ok := m.variableIndex[name]
	if !ok {
		index = slices.IndexFunc(m.face.Variables, func(v spirv.Variable) bool { return v.HostName == name })
	}
	if index < 0 || name == "" {
		return spec.ResultErrorInvalidGlobalName
	}
	loaded, err := m.expose()
	if err != nil {
		return err
	}
	if size != nil {
		*size = uintptr(m.face.Variables[index].Size)
	}
	if address != nil {
		*address = loaded.Variable(index)
	}
	return nil
}
