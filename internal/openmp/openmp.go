// Package openmp merges OpenMP's device runtime into an image, and specialises it for each kernel.
//
// clang compiles a target region to a kernel that calls a runtime, which no package ships for SPIR-V:
//
//	kernel:  if (__kmpc_target_init() == -1) { serial code; __kmpc_parallel_60(region, args); serial code }
//	region:  ...; __kmpc_barrier(); ...
//
// Ours is in internal/devicelib/openmp. It can't simply be linked in. On a GPU, every work-item of a group has to reach
// the same barrier, and a function that is called through a pointer gets neither barriers nor work-group memory.
// So Expand inlines the runtime and the regions into the kernel, which takes one of four shapes (plan.go):
//
//	serial      a team has one thread, so a region is a plain call
//	uniform     a combined loop: every work-item runs all the code, as in a kernel that is written by hand
//	fork-join   one work-item runs the serial code, and the whole group each region, with real barriers (forkjoin.go)
//	scheduled   anything else: each work-item is a coroutine, and the kernel has a single barrier (coroutine.go)
//
// A thread's state is a private variable of the kernel. A function that needs it, and is not
// inlined, gets its address as an extra parameter. The result is plain SPIR-V, for any driver.
package openmp

import (
	"slices"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/internal/devicelib"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
)

// Target says where a module is to run.
type Target struct {
	// Managed says that libomptarget launches the kernels, as their Plans ask. Otherwise anyone may,
	// with any grid and a null dyn_ptr.
	Managed bool
	// PreferOneThread is for a CPU, where a team's threads share one core. A team then has one thread
	// if that is the faster, and if the program can't tell.
	PreferOneThread bool
	// HasLanes says that the device's compiler knows the marks of internal/devicelib/openmp/runtime.h.
	HasLanes bool
	// IntegerAddresses has each region's kernel take its pointers as integers, which a GPU's driver leaves alone.
	IntegerAddresses bool
	// Supplies reports whether another module, or the host, defines an import. It may be nil.
	Supplies func(name string) bool
	// MayUseRuntime reports whether such an import is a function that may call the runtime, in a module
	// that has not been expanded yet. It may be nil.
	MayUseRuntime func(name string) bool
}

// IsSupplied is Supplies, which may be nil.
func (t Target) IsSupplied(name string) bool { return t.Supplies != nil && t.Supplies(name) }

// DeviceVariable is the variable in which libomptarget stores the address of its description of the device.
// A module has it only if it needs it.
const DeviceVariable = "__zeoffload_omp_device"

// IsRuntimeName reports whether an import may be a function of the runtime.
func IsRuntimeName(name string) bool {
	return slices.ContainsFunc([]string{"__kmpc_", "omp_", "ompx_", "llvm_omp_", "__llvm_omp_"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

// internalPrefix starts the names of the runtime's functions that only this package calls.
const internalPrefix = "__zeoffload_omp_"

// runtimeLibrary is the parsed runtime, and the names that it exports.
type runtimeLibrary struct {
	*link.Library
	exports  map[string]bool
	internal []string
}

var loadRuntime = sync.OnceValues(func() (*runtimeLibrary, error) {
	m, err := spirv.Parse(devicelib.OpenMP())
	if err != nil {
		return nil, err
	}
	face, err := m.Interface()
	if err != nil {
		return nil, err
	}
	r := &runtimeLibrary{exports: map[string]bool{}}
	for _, f := range face.Functions {
		r.exports[f.Name] = true
		if strings.HasPrefix(f.Name, internalPrefix) {
			r.internal = append(r.internal, f.Name)
		}
	}
	r.Library = link.NewLibrary("OpenMP's device runtime", m.Edit())
	return r, nil
})

// expander holds what is known of one module.
type expander struct {
	*spirv.Editor
	target Target

	// runtime has the runtime's functions by name, and isRuntime by id.
	runtime   map[string]spirv.ID
	isRuntime map[spirv.ID]bool
	// sources are the functions' bodies before any is rebuilt, and facts what each one does.
	sources map[spirv.ID]*spirv.Function
	facts   map[spirv.ID]*facts
	// pointedTo lists the functions that use a thread's state, and that the program may call through a pointer.
	pointedTo []spirv.ID

	privatized map[spirv.ID]bool // the variables that privatizeSharedLocals has made
	clones     map[clone]spirv.ID
	unwritten  []clone
	shared     map[string]spirv.ID // variables in work-group memory that all kernels use
}

// Expand supplies the module's imports of OpenMP's runtime, and reports whether it had any.
// A module that defines __kmpc_target_init has a runtime of its own, and is left alone.
func Expand(e *spirv.Editor, target Target) bool {
	if !IsNeeded(e.Module, target) {
		return false
	}
	x := &expander{Editor: e, target: target, clones: map[clone]spirv.ID{}, shared: map[string]spirv.ID{}, privatized: map[spirv.ID]bool{}}
	roots := x.roots()
	x.localizeAllocated()
	x.privatizeSharedLocals()
	x.supplyRuntime()
	x.simplifyCalls()
	x.markPolls()
	x.analyse()
	roots = append(roots, x.rebuildKernels()...)
	roots = append(roots, x.exportClones()...)
	x.rebuildTheRest(roots)
	if target.IntegerAddresses {
		x.passAddressesAsIntegers()
	}
	return true
}

// IsNeeded reports whether Expand would change a module.
func IsNeeded(m *spirv.Module, target Target) bool {
	needed := false
	for _, f := range m.Functions {
		name := m.Name(f.Def.Result)
		switch isImport := len(f.Blocks) == 0; {
		case !isImport && name == "__kmpc_target_init":
			return false
		case isImport && !needed && IsRuntimeName(name) && !target.IsSupplied(name):
			needed = isIntercepted(name) || library().exports[name]
		}
	}
	return needed
}

func library() *runtimeLibrary {
	r, err := loadRuntime()
	if err != nil {
		spirv.Refuse("OpenMP's device runtime: %w", err)
	}
	return r
}

// roots lists what must stay in the module: whatever is visible from outside, and whatever nothing
// refers to. Later passes find some of the latter by name, such as the table of constructors.
func (x *expander) roots() (roots []spirv.ID) {
	used := map[spirv.ID]bool{}
	for in := range x.All {
		for operand := range x.Operands(in) {
			used[spirv.ID(*operand)] = true
		}
	}
	isRoot := func(id spirv.ID) bool {
		_, linkage := x.Linkage(id)
		return linkage == spirv.Exported || linkage == spirv.Internal && !used[id]
	}
	for _, k := range x.Kernels() {
		roots = append(roots, k.ID)
	}
	for _, f := range x.Functions {
		if isRoot(f.Def.Result) {
			roots = append(roots, f.Def.Result)
		}
	}
	for _, v := range x.Variables {
		if isRoot(v.Result) {
			roots = append(roots, v.Result)
		}
	}
	return roots
}

func (x *expander) supplyRuntime() {
	own := map[spirv.ID]bool{}
	for _, f := range x.Functions {
		own[f.Def.Result] = true
	}
	link.Supply(x.Editor, library().Library, x.target.IsSupplied, library().internal...)
	x.runtime = map[string]spirv.ID{}
	x.isRuntime = map[spirv.ID]bool{}
	for _, f := range x.Functions {
		if id := f.Def.Result; !own[id] && len(f.Blocks) > 0 {
			x.runtime[x.Name(id)] = id
			x.isRuntime[id] = true
		}
	}
}

// internal returns the runtime's function __zeoffload_omp_NAME.
func (x *expander) internal(name string) spirv.ID {
	id := x.runtime[internalPrefix+name]
	if id == 0 {
		spirv.Refuse("OpenMP's device runtime has no %s%s", internalPrefix, name)
	}
	return id
}

// rebuildTheRest gives a body of its own to each function that still needs a thread's state, and that is reached
// from outside or through a pointer. It then removes all that the roots no longer reach.
func (x *expander) rebuildTheRest(roots []spirv.ID) {
	rebuilt := map[spirv.ID]bool{}
	for _, k := range x.Kernels() {
		rebuilt[k.ID] = true
	}
	for {
		x.writeClones()
		reached := x.Reach(roots)
		// A function that is only called directly needs nothing, once its callers are rebuilt.
		entered := x.enteredFromOutside(roots, reached)
		entered = slices.DeleteFunc(entered, func(id spirv.ID) bool { return rebuilt[id] || !x.factsOf(id).has(usesThread) })
		if len(entered) == 0 {
			x.sweep(reached)
			return
		}
		for _, id := range entered {
			rebuilt[id] = true
			x.rebuildDetached(id)
		}
	}
}

// enteredFromOutside lists the functions among roots, and the reached ones whose address is taken.
func (x *expander) enteredFromOutside(roots []spirv.ID, reached map[spirv.ID]bool) []spirv.ID {
	entered := slices.Clone(roots)
	for _, in := range x.Globals {
		if in.Op == spirv.OpConstantFunctionPointerINTEL && reached[in.Result] {
			entered = append(entered, in.ID(0))
		}
	}
	slices.Sort(entered)
	return slices.DeleteFunc(slices.Compact(entered), func(id spirv.ID) bool { return x.sources[id] == nil })
}

func (x *expander) sweep(reached map[spirv.ID]bool) {
	unused := map[spirv.ID]bool{}
	for _, f := range x.Functions {
		unused[f.Def.Result] = !reached[f.Def.Result]
	}
	hasFunctionPointers := false
	for _, in := range x.Globals {
		switch in.Op {
		case spirv.OpVariable, spirv.OpConstantFunctionPointerINTEL, spirv.OpSpecConstantOp, spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
			unused[in.Result] = !reached[in.Result]
		}
		if reached[in.Result] && in.Op == spirv.OpTypePointer && spirv.StorageClass(in.Args[0]) == spirv.StorageClassCodeSectionINTEL {
			hasFunctionPointers = true
		}
		if reached[in.Result] && in.Op == spirv.OpVariable && x.Name(in.Result) == DeviceVariable {
			x.SetLinkage(in.Result, DeviceVariable, spirv.Exported)
		}
	}
	x.Remove(func(id spirv.ID) bool { return unused[id] })
	for in := range x.All {
		hasFunctionPointers = hasFunctionPointers || in.Op == spirv.OpFunctionPointerCallINTEL
	}
	if !hasFunctionPointers {
		x.Forgo(spirv.CapabilityFunctionPointersINTEL, "SPV_INTEL_function_pointers")
	}
}
