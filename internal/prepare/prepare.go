// Package prepare turns an image as a compiler emitted it into one that a driver can build and run. It runs
// these passes at each load:
//
//	repair.TypePointers, RefuseMiscompiles, NarrowIntegers    work around compilers' bugs and rare extensions
//	repair.ImageQueries                                       corrects the numbers of an image object's format
//	link.Repair, repair.IndirectCalls                         finish what the compiler's link left undone
//	openmp.Expand                                             merges in OpenMP's device runtime
//	the device library                                        copies in the C and C++ functions that are imported
//	structor.Normalize                                        puts the constructors in the form that ctordtor runs
//
// Every pass is from SPIR-V to SPIR-V, so a GPU gets the same code as the CPU device. An image that needs none
// of them reaches the driver unchanged.
package prepare

import (
	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
)

// runPasses runs every pass in order, and reports whether any of them changed the module.
func runPasses(e *spirv.Editor, passes ...func(*spirv.Editor) bool) (changed bool) {
	for _, pass := range passes {
		if pass(e) {
			changed = true
		}
	}
	return changed
}

// Repair runs the repairs that work on one file of a program, and reports whether they changed it.
func Repair(e *spirv.Editor) (changed bool) {
	return runPasses(e, repair.TypePointers, repair.RefuseMiscompiles, repair.NarrowIntegers, repair.ImageQueries)
}

// Module returns the prepared SPIR-V of a whole program, or nil if nothing has to change.
// No import that the target supplies is bound here.
func Module(code []byte, target openmp.Target) ([]byte, error) {
	addRuntime := func(e *spirv.Editor) bool { return openmp.Expand(e, target) }
	addLibrary := func(e *spirv.Editor) bool { return supplyLibrary(e, target.IsSupplied) }
	return Edit(code, func(e *spirv.Editor) bool {
		return runPasses(e, Repair, link.Repair, repair.IndirectCalls, addRuntime, addLibrary, structor.Normalize)
	})
}

// Edit parses a module, calls change on it, and returns the new code. It returns nil if change reports that it
// changed nothing.
func Edit(code []byte, change func(*spirv.Editor) bool) (changed []byte, err error) {
	m, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	defer spirv.Catch(&err)
	e := m.Edit()
	if !change(e) {
		return nil, nil
	}
	e.Compact()
	return e.Bytes(), nil
}
