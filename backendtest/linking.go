package backendtest

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// edited describes a module of testdata after a change.
func (f *fixture) edited(name string, change func(*spirv.Editor)) *spec.ModuleDesc {
	parsed, err := spirv.Parse(spirvOf(f, name))
	check(f, err)
	e := parsed.Edit()
	change(e)
	e.Compact()
	return f.moduleDesc(spec.ModuleFormatIlSpirv, e.Bytes())
}

// program describes one module of several inputs.
func (f *fixture) program(inputs ...*spec.ModuleDesc) *spec.ModuleDesc {
	var sizes []uintptr
	var codes []*byte
	for _, in := range inputs {
		sizes = append(sizes, in.InputSize)
		codes = append(codes, in.PInputModule)
	}
	pinned(f, sizes)
	pinned(f, codes)
	all := spec.ModuleProgramExpDesc{Stype: spec.StructureTypeModuleProgramExpDesc, Count: uint32(len(inputs)), InputSizes: &sizes[0], PInputModules: &codes[0]}
	return &spec.ModuleDesc{Format: inputs[0].Format, PNext: uintptr(pointerTo(f, all))}
}

var linkingTests = []test{
	{"a module of several inputs links them, from SPIR-V or from native binaries", func(f *fixture) {
		ping := f.source("ping")
		pong := f.edited("pong", func(e *spirv.Editor) { // without its kernel, whose name ping has too
			e.DropKernels(func(spirv.Symbol) bool { return true })
			e.Remove(func(id spirv.ID) bool { return strings.HasSuffix(e.Name(id), "advance") })
		})
		native := func(desc *spec.ModuleDesc) *spec.ModuleDesc { return f.nativeBinary(f.module(desc)) }
		for _, desc := range []*spec.ModuleDesc{f.program(ping, pong), f.program(native(ping), native(pong))} {
			module := f.module(desc)
			equal(f, "whether it has imports", f.hasImports(module), false)
			f.launch(f.kernelOf(module, "advance"), 1)
			f.expect(f.global(module, "ping"), 1+2*10)
		}
		f.want(f.ze.ModuleCreate(f.context, f.device, f.program(ping, pong, pong), new(spec.ModuleHandle), nil),
			spec.ResultErrorModuleBuildFailure, "defined twice", "input 1", "input 2")
	}},
	{"a variable is found by its name for the host, whether or not it is exported", func(f *fixture) {
		const draftHostAccess, readWrite = 6147, 2
		for decoration, linkage := range map[spirv.Decoration]spirv.Linkage{spirv.DecorationHostAccessINTEL: spirv.Exported, draftHostAccess: spirv.Internal} {
			module := f.module(f.edited("kernels", func(e *spirv.Editor) {
				for _, v := range e.Variables {
					if e.Name(v.Result) == "counter" {
						e.SetLinkage(v.Result, "counter", linkage)
						e.Decorate(v.Result, decoration, append([]uint32{readWrite}, spirv.Words("for the host")...)...)
					}
				}
			}))
			f.launch(f.kernelOf(module, "bump"), 1)
			f.expect(f.global(module, "for the host"), 41)
		}
	}},
	{"a kernel calls a function whose address the host has asked for", func(f *fixture) {
		desc := f.source("pointers")
		f.want(f.ze.ModuleGetFunctionPointer(f.module(desc), "thrice", new(uintptr)), spec.ResultErrorInvalidFunctionName, "-ze-take-global-address")
		desc.PBuildFlags = f.cString("-ze-take-global-address")
		original := f.module(desc)
		for _, module := range []spec.ModuleHandle{original, f.module(f.nativeBinary(original))} {
			data := f.upload(5)
			kernel := f.kernelOf(module, "apply", data)
			for _, name := range []string{"thrice", "negate"} {
				setArg(f, kernel, 1, get(f, func(out *uintptr) spec.Result { return f.ze.ModuleGetFunctionPointer(module, name, out) }))
				f.launch(kernel, 1)
			}
			f.expect(data, -15)
			f.want(f.ze.ModuleGetFunctionPointer(module, "absent", new(uintptr)), spec.ResultErrorInvalidFunctionName)
		}
	}},
	{"a kernel has the attributes of its source, and takes a hint for scheduling", func(f *fixture) {
		attributes := func(kernel spec.KernelHandle) string {
			var size uint32
			f.must(f.ze.KernelGetSourceAttributes(kernel, &size, nil))
			text := make([]byte, size)
			pinned(f, text)
			f.must(f.ze.KernelGetSourceAttributes(kernel, &size, new(unsafe.SliceData(text))))
			return unix.ByteSliceToString(text)
		}
		kernel := f.kernel("fixed")
		equal(f, "its attributes", attributes(kernel), "reqd_work_group_size(4,2,1)")
		equal(f, "those of a plain kernel", attributes(f.kernel("bump")), "")
		hinted := f.edited("pointers", func(e *spirv.Editor) {
			const float4 = 4<<16 | 5
			e.AddMode(e.Kernels()[0].ID, spirv.ExecutionModeVecTypeHint, float4)
		})
		equal(f, "the hints", attributes(f.kernelOf(f.module(hinted), "apply")), "work_group_size_hint(8,1,1) vec_type_hint(float4)")
		f.want(f.ze.KernelGetSourceAttributes(kernel, new(uint32(1)), new(f.cString(""))), spec.ResultErrorInvalidSize)

		f.must(f.ze.KernelSchedulingHintExp(kernel, &spec.SchedulingHintExpDesc{Flags: spec.SchedulingHintExpFlagRoundRobin}))
		f.want(f.ze.KernelSchedulingHintExp(kernel, &spec.SchedulingHintExpDesc{Flags: 8}), spec.ResultErrorInvalidEnumeration)
	}},
}
