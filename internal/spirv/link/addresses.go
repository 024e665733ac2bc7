package link

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// AddressVariable names the variable in which ExportAddresses puts the address of a function.
func AddressVariable(function string) string { return "__zeoffload_address." + function }

// ExportAddresses exports, for each exported function, a variable that holds its address. A device
// keeps only what kernels and variables use, and tells the host only where its variables are.
// It skips names that start with two underscores, which belong to the compiler.
func ExportAddresses(e *spirv.Editor) (changed bool) {
	symbols := listSymbols(e, "")
	taken := map[string]bool{}
	for _, s := range symbols {
		taken[s.name] = taken[s.name] || s.role == kernel || e.Function(s.id) == nil
	}
	for _, s := range symbols {
		_, linkage := e.Linkage(s.id)
		if linkage != spirv.Exported || strings.HasPrefix(s.name, "__") || taken[s.name] || taken[AddressVariable(s.name)] {
			continue
		}
		address := e.FunctionPointer(s.id)
		variable := e.AddVariable(AddressVariable(s.name), spirv.Exported, e.TypeOf(address), address)
		e.SetLinkOnce(variable, AddressVariable(s.name))
		changed = true
	}
	return changed
}
