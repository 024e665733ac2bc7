// Package prepare gives an image what it needs before any driver sees it. All of it
// is done from SPIR-V to SPIR-V, so that every device gets the same.
package prepare

import (
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
)

// repairs run in this order. Each reports whether it changed the module.
var repairs = []func(*spirv.Editor) bool{
	repair.TypePointers,
	repair.RefuseMiscompiles,
	repair.NarrowIntegers,
}

// Repair makes the repairs that need no more than one file of a program, and reports whether there were any.
func Repair(e *spirv.Editor) (changed bool) {
	for _, pass := range repairs {
		changed = pass(e) || changed
	}
	return changed
}

// Module returns the prepared SPIR-V of a whole program, or nil if it needs nothing.
// supplied tells the imports that the caller will bind itself.
func Module(code []byte, supplied func(name string) bool) ([]byte, error) {
	return Edit(code, func(e *spirv.Editor) bool {
		changed := Repair(e)
		changed = link.Repair(e) || changed
		changed = repair.IndirectCalls(e) || changed
		changed = supplyLibrary(e, supplied) || changed
		return structor.Normalize(e) || changed
	})
}

// Edit returns a module as change leaves it, or nil if change reports that it did nothing.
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
