package prepare

import (
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/internal/devicelib"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
)

const libraryName = "the device library"

var deviceLibrary = sync.OnceValues(func() (*link.Library, error) {
	m, err := spirv.Parse(devicelib.Image())
	if err != nil {
		return nil, err
	}
	return link.NewLibrary(libraryName, m.Edit()), nil
})

// supplyLibrary links in the parts of the device library that the module imports, and reports whether there
// were any. It doesn't parse the library unless the module needs it.
func supplyLibrary(e *spirv.Editor, supplied func(name string) bool) bool {
	isWanted := func(id spirv.ID) bool {
		name, linkage := e.Linkage(id)
		return linkage == spirv.Imported && devicelib.Supplies(name) && !supplied(name)
	}
	if !slices.ContainsFunc(e.Functions, func(f *spirv.Function) bool { return isWanted(f.Def.Result) }) &&
		!slices.ContainsFunc(e.Variables, func(v *spirv.Inst) bool { return isWanted(v.Result) }) {
		return false
	}
	library, err := deviceLibrary()
	if err != nil {
		spirv.Refuse("%s: %w", libraryName, err)
	}
	return link.Supply(e, library, supplied)
}
