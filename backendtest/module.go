package backendtest

import (
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func (f *fixture) library(name string) *spec.ModuleDesc {
	desc := f.source(name)
	desc.PBuildFlags = f.cString("-library-compilation")
	return desc
}

func (f *fixture) hasImports(module spec.ModuleHandle) bool {
	p := spec.ModuleProperties{Stype: spec.StructureTypeModuleProperties}
	f.must(f.ze.ModuleGetProperties(module, &p))
	return p.Flags&spec.ModulePropertyFlagImports != 0
}

func (f *fixture) nativeBinary(module spec.ModuleHandle) *spec.ModuleDesc {
	binary := fetch(f, func(size *uintptr, out *byte) spec.Result { return f.ze.ModuleGetNativeBinary(module, size, out) })
	return f.moduleDesc(spec.ModuleFormatNative, binary)
}

// playPingPong runs the kernel of each linked module, and checks what ping.cl and pong.cl then hold.
func (f *fixture) playPingPong(ping, pong spec.ModuleHandle) {
	f.Helper()
	f.launch(f.kernelOf(ping, "advance"), 1)
	f.launch(f.kernelOf(pong, "advance"), 1)
	f.expect(f.global(ping, "ping"), 1+2*10)
	f.expect(f.global(pong, "pong"), 10+21)
}

var moduleTests = []test{
	{"a module lists its kernels", func(f *fixture) {
		var log spec.ModuleBuildLogHandle
		module := create(f, f.ze.ModuleDestroy, func(out *spec.ModuleHandle) spec.Result {
			return f.ze.ModuleCreate(f.context, f.device, f.source("kernels"), out, &log)
		})
		f.takeLog(log)
		equal(f, "whether it has imports", f.hasImports(module), false)
		var names []string
		for _, name := range fetch(f, func(count *uint32, out **byte) spec.Result { return f.ze.ModuleGetKernelNames(module, count, out) }) {
			names = append(names, spec.GoString(name))
		}
		slices.Sort(names)
		equal(f, "the list of names", strings.Join(names, " "), "add arguments bump fixed follow ids reverse spin")
		f.want(f.tryKernel(module, "absent", new(spec.KernelHandle)), spec.ResultErrorInvalidKernelName)
	}},
	{"each module has variables of its own, which the host reads and writes", func(f *fixture) {
		first, second := f.module(f.source("kernels")), f.module(f.source("kernels"))
		var size, counter uintptr
		f.must(f.ze.ModuleGetGlobalPointer(first, "counter", &size, &counter))
		equal(f, "the variable's size", size, 4)
		f.expect(counter, 40)
		f.must(f.ze.CommandListAppendMemoryCopy(f.synchronousList(), counter, pinned(f, []int32{7}), 4, 0, nil))
		f.launch(f.kernelOf(first, "bump"), 1)
		f.launch(f.adder(counter, 100), 1) // another module's kernel takes it as an argument
		f.expect(counter, 108)
		f.expect(f.global(second, "counter"), 40)
		f.want(f.ze.ModuleGetGlobalPointer(first, "absent", &size, &counter), spec.ResultErrorInvalidGlobalName)
	}},
	{"a native binary loads again, with the variables' initial values", func(f *fixture) {
		original := f.module(f.source("kernels"))
		f.launch(f.kernelOf(original, "bump"), 1)
		again := f.module(f.nativeBinary(original))
		f.launch(f.kernelOf(again, "bump"), 1)
		f.expect(f.global(again, "counter"), 41)
	}},
	{"code that can't be built is refused, with a log", func(f *fixture) {
		whole := f.source("kernels")
		cut := unsafe.Slice(whole.PInputModule, whole.InputSize/8*4+2)
		for desc, want := range map[*spec.ModuleDesc]spec.Result{
			f.moduleDesc(spec.ModuleFormatIlSpirv, []byte("kernel void k() {}")): spec.ResultErrorModuleBuildFailure,
			f.moduleDesc(spec.ModuleFormatIlSpirv, cut):                          spec.ResultErrorModuleBuildFailure,
			f.moduleDesc(spec.ModuleFormatNative, []byte("\x7fELF and no more")): spec.ResultErrorInvalidNativeBinary,
		} {
			var log spec.ModuleBuildLogHandle
			f.want(f.ze.ModuleCreate(f.context, f.device, desc, new(spec.ModuleHandle), &log), want)
			equal(f, "whether the log is empty", f.takeLog(log) == "", false)
		}
		whole.Format = 2
		f.want(f.ze.ModuleCreate(f.context, f.device, whole, new(spec.ModuleHandle), nil), spec.ResultErrorInvalidEnumeration)
	}},
	{"a specialisation constant takes the value that it is given", func(f *fixture) {
		value := new(int32(-5))
		desc := f.source("constants")
		desc.PConstants = &spec.ModuleConstants{NumConstants: 1, PConstantIds: new(uint32(5)), PConstantValues: new(unsafe.Pointer(value))}
		f.pins.Pin(value)
		f.pins.Pin(desc.PConstants)
		f.pins.Pin(desc.PConstants.PConstantIds)
		f.pins.Pin(desc.PConstants.PConstantValues)
		out := f.upload(0, 0)
		f.launch(f.kernelOf(f.module(desc), "constants", out), 1)
		f.expect(out, 30, -5)
	}},
	{"a module with a live kernel can't be destroyed", func(f *fixture) {
		module := f.module(f.source("kernels"))
		kernel := f.kernelOf(module, "bump")
		f.want(f.ze.ModuleDestroy(module), spec.ResultErrorHandleObjectInUse)
		f.launch(kernel, 1)
		f.expect(f.global(module, "counter"), 41)
	}},
	{"two modules import from each other", func(f *fixture) {
		ping, pong := f.module(f.library("ping")), f.module(f.library("pong"))
		equal(f, "whether it has imports", f.hasImports(ping), true)
		f.want(f.tryKernel(ping, "advance", new(spec.KernelHandle)), spec.ResultErrorInvalidModuleUnlinked)
		f.want(f.ze.ModuleGetGlobalPointer(ping, "ping", nil, nil), spec.ResultErrorInvalidModuleUnlinked)
		var log spec.ModuleBuildLogHandle
		f.want(f.ze.ModuleDynamicLink([]spec.ModuleHandle{ping}, &log), spec.ResultErrorModuleLinkFailure)
		if text := f.takeLog(log); !strings.Contains(text, "<pong>") || !strings.Contains(text, "<twice>") {
			f.Errorf("the log of the failed link is %q", text)
		}
		twin := f.module(f.library("pong"))
		f.want(f.ze.ModuleDynamicLink([]spec.ModuleHandle{ping, pong, twin}, nil), spec.ResultErrorModuleLinkFailure, "more than one module exports")
		f.must(f.ze.ModuleDynamicLink([]spec.ModuleHandle{ping, pong}, nil))
		f.playPingPong(ping, pong)
	}},
	{"the native binary of a module that is not linked can be linked later", func(f *fixture) {
		desc := f.nativeBinary(f.module(f.library("ping")))
		desc.PBuildFlags = f.cString("-library-compilation")
		ping, pong := f.module(desc), f.module(f.library("pong"))
		f.must(f.ze.ModuleDynamicLink([]spec.ModuleHandle{ping, pong}, nil))
		f.playPingPong(ping, pong)
	}},
	{"a module's variables outlive it while another imports them", func(f *fixture) {
		ping := f.module(f.library("ping"))
		pong := get(f, func(out *spec.ModuleHandle) spec.Result {
			return f.ze.ModuleCreate(f.context, f.device, f.library("pong"), out, nil)
		})
		f.must(f.ze.ModuleDynamicLink([]spec.ModuleHandle{ping, pong}, nil))
		f.must(f.ze.ModuleDestroy(pong))
		f.launch(f.kernelOf(ping, "advance"), 1)
		f.expect(f.global(ping, "ping"), 21)
	}},
	{"threads that link the same modules at once all get one set of variables", func(f *fixture) {
		ping, pong := f.module(f.library("ping")), f.module(f.library("pong"))
		var threads sync.WaitGroup
		for range 3 {
			threads.Go(func() {
				result := f.ze.ModuleDynamicLink([]spec.ModuleHandle{ping, pong}, nil)
				if result != spec.ResultSuccess && !f.target.strict { // which refuses all but one, as Intel's driver is unsafe here
					f.Error(result)
				}
			})
		}
		threads.Wait()
		f.must(f.ze.ModuleDynamicLink([]spec.ModuleHandle{ping, pong}, nil))
		f.playPingPong(ping, pong)
	}},
}
