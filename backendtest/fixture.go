package backendtest

import (
	"embed"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

const forever = math.MaxUint64

//go:embed testdata/*.spv
var testdata embed.FS

func spirvOf(t testing.TB, name string) []byte {
	t.Helper()
	code, err := testdata.ReadFile("testdata/" + name + ".spv")
	check(t, err)
	return code
}

// fixture is a context on the target's device. What its methods create is destroyed when the test ends.
type fixture struct {
	*testing.T
	target  target
	ze      *ze.Table
	driver  spec.DriverHandle
	device  spec.DeviceHandle
	context spec.ContextHandle
	pins    *runtime.Pinner
}

func newFixture(t *testing.T, target target, api *ze.Table, driver spec.DriverHandle) *fixture {
	runtime.LockOSThread() // an error's description is per thread
	t.Cleanup(runtime.UnlockOSThread)
	f := &fixture{T: t, target: target, ze: api, driver: driver, pins: &runtime.Pinner{}}
	t.Cleanup(f.pins.Unpin)
	f.device = get(f, func(out *spec.DeviceHandle) spec.Result { return api.DeviceGet(driver, new(uint32(1)), out) })
	return f.withNewContext()
}

func (f *fixture) withNewContext() *fixture {
	other := *f
	other.context = create(f, f.ze.ContextDestroy, func(out *spec.ContextHandle) spec.Result {
		return f.ze.ContextCreate(f.driver, &spec.ContextDesc{Stype: spec.StructureTypeContextDesc}, out)
	})
	return &other
}

func (f *fixture) lastError() string {
	var text *byte
	if result := f.ze.DriverGetLastErrorDescription(f.driver, &text); result != spec.ResultSuccess {
		f.Fatalf("zeDriverGetLastErrorDescription: %v", result)
	}
	return spec.GoString(text)
}

// must ends the test unless a call has succeeded.
func (f *fixture) must(result spec.Result) {
	f.Helper()
	if result != spec.ResultSuccess {
		f.Fatalf("%v: %s", result, f.lastError())
	}
}

// want checks a call's result and, if any is given, a part of its description.
func (f *fixture) want(got, want spec.Result, description ...string) {
	f.Helper()
	if got != want {
		f.Errorf("got %v (%s); want %v", got, f.lastError(), want)
	}
	for _, part := range description {
		if !strings.Contains(f.lastError(), part) {
			f.Errorf("the description is %q; want it to have %q", f.lastError(), part)
		}
	}
}

func equal[T comparable](f *fixture, what string, got, want T) {
	f.Helper()
	if got != want {
		f.Errorf("%s is %v; want %v", what, got, want)
	}
}

// get returns what a call stores.
func get[T comparable](f *fixture, call func(out *T) spec.Result) T {
	f.Helper()
	var out T
	f.must(call(&out))
	return out
}

// create is get for an object that is destroyed when the test ends.
func create[H ~uintptr](f *fixture, destroy func(H) spec.Result, call func(out *H) spec.Result) H {
	f.Helper()
	handle := get(f, call)
	f.Cleanup(func() { f.want(destroy(handle), spec.ResultSuccess) })
	return handle
}

// pinned returns the address of Go memory, which stays valid until the test ends.
func pinned[T comparable](f *fixture, values []T) uintptr {
	f.pins.Pin(&values[0])
	return uintptr(unsafe.Pointer(&values[0]))
}

func (f *fixture) cString(text string) *byte {
	bytes := append([]byte(text), 0)
	f.pins.Pin(&bytes[0])
	return &bytes[0]
}

var (
	onDevice = &spec.DeviceMemAllocDesc{Stype: spec.StructureTypeDeviceMemAllocDesc}
	onHost   = &spec.HostMemAllocDesc{Stype: spec.StructureTypeHostMemAllocDesc}
)

func (f *fixture) tryAlloc(kind spec.MemoryType, size, align uintptr, out *uintptr) spec.Result {
	switch kind {
	case spec.MemoryTypeHost:
		return f.ze.MemAllocHost(f.context, onHost, size, align, out)
	case spec.MemoryTypeShared:
		return f.ze.MemAllocShared(f.context, onDevice, onHost, size, align, f.device, out)
	}
	return f.ze.MemAllocDevice(f.context, onDevice, size, align, f.device, out)
}

func (f *fixture) alloc(kind spec.MemoryType, size uintptr) uintptr {
	f.Helper()
	free := func(address uintptr) spec.Result { return f.ze.MemFree(f.context, address) }
	return create(f, free, func(out *uintptr) spec.Result { return f.tryAlloc(kind, size, 0, out) })
}

// view is for host and shared memory.
func view[T comparable](address uintptr, count int) []T {
	return unsafe.Slice((*T)(ze.Pointer(uint64(address))), count)
}

// upload returns device memory that holds values.
func (f *fixture) upload(values ...int32) uintptr {
	f.Helper()
	size := uintptr(4 * len(values))
	address := f.alloc(spec.MemoryTypeDevice, size)
	f.must(f.ze.CommandListAppendMemoryCopy(f.synchronousList(), address, pinned(f, values), size, 0, nil))
	return address
}

// expect checks what any kind of memory holds.
func (f *fixture) expect(address uintptr, want ...int32) {
	f.Helper()
	got := make([]int32, len(want))
	f.must(f.ze.CommandListAppendMemoryCopy(f.synchronousList(), pinned(f, got), address, uintptr(4*len(got)), 0, nil))
	if !slices.Equal(got, want) {
		f.Errorf("the memory holds %v; want %v", got, want)
	}
}

func queueDesc(mode spec.CommandQueueMode) *spec.CommandQueueDesc {
	return &spec.CommandQueueDesc{Stype: spec.StructureTypeCommandQueueDesc, Mode: mode}
}

func (f *fixture) immediateList(desc *spec.CommandQueueDesc) spec.CommandListHandle {
	f.Helper()
	return create(f, f.ze.CommandListDestroy, func(out *spec.CommandListHandle) spec.Result {
		return f.ze.CommandListCreateImmediate(f.context, f.device, desc, out)
	})
}

// synchronousList returns a list in which each command is done when its append returns.
func (f *fixture) synchronousList() spec.CommandListHandle {
	return f.immediateList(queueDesc(spec.CommandQueueModeSynchronous))
}

func (f *fixture) asynchronousList() spec.CommandListHandle {
	return f.immediateList(queueDesc(spec.CommandQueueModeAsynchronous))
}

func (f *fixture) regularList() spec.CommandListHandle {
	f.Helper()
	return create(f, f.ze.CommandListDestroy, func(out *spec.CommandListHandle) spec.Result {
		return f.ze.CommandListCreate(f.context, f.device, &spec.CommandListDesc{Stype: spec.StructureTypeCommandListDesc}, out)
	})
}

func (f *fixture) queue() spec.CommandQueueHandle {
	f.Helper()
	return create(f, f.ze.CommandQueueDestroy, func(out *spec.CommandQueueHandle) spec.Result {
		return f.ze.CommandQueueCreate(f.context, f.device, queueDesc(spec.CommandQueueModeAsynchronous), out)
	})
}

func (f *fixture) fence(queue spec.CommandQueueHandle, flags spec.FenceFlags) spec.FenceHandle {
	f.Helper()
	return create(f, f.ze.FenceDestroy, func(out *spec.FenceHandle) spec.Result {
		return f.ze.FenceCreate(queue, &spec.FenceDesc{Stype: spec.StructureTypeFenceDesc, Flags: flags}, out)
	})
}

func (f *fixture) eventPool(flags spec.EventPoolFlags) spec.EventPoolHandle {
	f.Helper()
	desc := &spec.EventPoolDesc{Stype: spec.StructureTypeEventPoolDesc, Flags: flags, Count: 1}
	return create(f, f.ze.EventPoolDestroy, func(out *spec.EventPoolHandle) spec.Result {
		return f.ze.EventPoolCreate(f.context, desc, []spec.DeviceHandle{f.device}, out)
	})
}

// event returns a host-visible event from a pool of its own, which has the flags too.
func (f *fixture) event(flags spec.EventPoolFlags) spec.EventHandle {
	f.Helper()
	return f.eventOf(f.eventPool(spec.EventPoolFlagHostVisible | flags))
}

func (f *fixture) eventOf(pool spec.EventPoolHandle) spec.EventHandle {
	f.Helper()
	return create(f, f.ze.EventDestroy, func(out *spec.EventHandle) spec.Result {
		return f.ze.EventCreate(pool, &spec.EventDesc{Stype: spec.StructureTypeEventDesc}, out)
	})
}

func (f *fixture) moduleDesc(format spec.ModuleFormat, code []byte) *spec.ModuleDesc {
	f.pins.Pin(&code[0])
	return &spec.ModuleDesc{Stype: spec.StructureTypeModuleDesc, Format: format, InputSize: uintptr(len(code)), PInputModule: &code[0]}
}

// source describes a module of testdata, such as "kernels".
func (f *fixture) source(name string) *spec.ModuleDesc {
	return f.moduleDesc(spec.ModuleFormatIlSpirv, spirvOf(f, name))
}

func (f *fixture) module(desc *spec.ModuleDesc) spec.ModuleHandle {
	f.Helper()
	return create(f, f.ze.ModuleDestroy, func(out *spec.ModuleHandle) spec.Result {
		return f.ze.ModuleCreate(f.context, f.device, desc, out, nil)
	})
}

func (f *fixture) global(module spec.ModuleHandle, name string) uintptr {
	f.Helper()
	return get(f, func(out *uintptr) spec.Result { return f.ze.ModuleGetGlobalPointer(module, name, nil, out) })
}

func (f *fixture) tryKernel(module spec.ModuleHandle, name string, out *spec.KernelHandle) spec.Result {
	return f.ze.KernelCreate(module, &spec.KernelDesc{Stype: spec.StructureTypeKernelDesc, PKernelName: f.cString(name)}, out)
}

// kernelOf creates a kernel, and sets its first arguments to pointers.
func (f *fixture) kernelOf(module spec.ModuleHandle, name string, pointers ...uintptr) spec.KernelHandle {
	f.Helper()
	kernel := create(f, f.ze.KernelDestroy, func(out *spec.KernelHandle) spec.Result { return f.tryKernel(module, name, out) })
	for i, pointer := range pointers {
		setArg(f, kernel, uint32(i), pointer)
	}
	return kernel
}

// kernel is kernelOf for a new module of testdata/kernels.cl.
func (f *fixture) kernel(name string, pointers ...uintptr) spec.KernelHandle {
	f.Helper()
	return f.kernelOf(f.module(f.source("kernels")), name, pointers...)
}

// adder returns a kernel that adds an amount to one element of data for each work-item.
func (f *fixture) adder(data uintptr, amount int32) spec.KernelHandle {
	f.Helper()
	kernel := f.kernel("add", data)
	setArg(f, kernel, 1, amount)
	return kernel
}

func setArg[T comparable](f *fixture, kernel spec.KernelHandle, index uint32, value T) {
	f.Helper()
	f.must(f.ze.KernelSetArgumentValue(kernel, index, unsafe.Sizeof(value), unsafe.Pointer(&value)))
}

func groups(x, y, z uint32) *spec.GroupCount {
	return &spec.GroupCount{GroupCountX: x, GroupCountY: y, GroupCountZ: z}
}

// launch runs a row of groups, and waits for them.
func (f *fixture) launch(kernel spec.KernelHandle, count uint32) {
	f.Helper()
	f.must(f.ze.CommandListAppendLaunchKernel(f.synchronousList(), kernel, groups(count, 1, 1), 0, nil))
}

// fetch makes a query that is asked first for the count, and then for the items.
func fetch[T comparable, N uint32 | uintptr](f *fixture, query func(count *N, out *T) spec.Result) []T {
	f.Helper()
	var count N
	f.must(query(&count, nil))
	items := make([]T, count)
	f.must(query(&count, unsafe.SliceData(items)))
	equal(f, "the second count", int(count), len(items))
	return items
}

// takeLog returns a build log's text, and destroys the log.
func (f *fixture) takeLog(log spec.ModuleBuildLogHandle) string {
	f.Helper()
	text := fetch(f, func(size *uintptr, out *byte) spec.Result { return f.ze.ModuleBuildLogGetString(log, size, out) })
	f.must(f.ze.ModuleBuildLogDestroy(log))
	equal(f, "the index of the log's first NUL", slices.Index(text, 0), len(text)-1)
	return strings.TrimSuffix(string(text), "\x00")
}
