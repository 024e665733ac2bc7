package lower

import "github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"

// openMPImport recognises the functions of OpenMP's device runtime.
func (f *function) openMPImport(name string) (supplied, bool) {
	switch name {
	// clang moves a local whose address is taken to "shared" memory.
	case "__kmpc_alloc_shared":
		return suppliedFunctions["malloc"], true
	case "__kmpc_free_shared":
		return suppliedFunctions["free"], true
	// This maps a host function's address to its device twin. Device code's own addresses pass through.
	case "__llvm_omp_indirect_call_lookup":
		return supplied{params: params(ir.Ptr), body: func(_ *function, x []*ir.Value) *ir.Value { return x[0] }}, true
	}
	return supplied{}, false
}
