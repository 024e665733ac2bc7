package pass

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// keepInlineDefinitions gives an OpenCL C function that is inline, and not static, a definition:
//
//	available_externally @f   =>   linkonce_odr @f
//
// By C99's rules another file must define it, in case a call is not inlined. But kernels are written for compilers
// that inline every call, and have no such file. C allows a call to use either definition.
func (u *unit) keepInlineDefinitions() {
	if u.HasFlag("openmp-device") { // there the system's headers have such functions, and the device library defines them
		return
	}
	for _, f := range u.Functions() {
		if f.Linkage() == llvm.AvailableExternally {
			f.SetLinkage(llvm.LinkOnceODR)
		}
	}
}

// noteLinkage records each symbol's linkage, and makes every symbol that is not local to the file external.
// restoreLinkage then sets the true linkage in the SPIR-V:
//
//	linkonce_odr hidden @f   =>   external @f   =>   LinkageAttributes "f" LinkOnceODR
//
// Without this, the back end would export no function under OpenMP, and wouldn't record which definitions other
// files may repeat.
func (u *unit) noteLinkage() {
	for _, name := range []string{"llvm.used", "llvm.compiler.used"} { // they only had to keep symbols alive through the optimiser
		if list := u.Variable(name); !list.IsNil() {
			list.Erase()
		}
	}
	u.linkages = map[string]llvm.Linkage{}
	for _, global := range slices.Concat(u.Functions(), u.Variables()) {
		switch linkage := global.Linkage(); linkage {
		case llvm.External, llvm.LinkOnceAny, llvm.LinkOnceODR, llvm.WeakAny, llvm.WeakODR, llvm.Common:
			u.linkages[global.Name()] = linkage
			global.SetLinkage(llvm.External)
		}
	}
	u.mustRun("globaldce")
	for _, v := range u.Variables() {
		if v.IsDeclaration() && u.Size(v.ValueType()) == 0 {
			u.declareOpenEnded(v)
		}
	}
}

// declareOpenEnded redeclares an array of unknown length as [1 x i8]. The linker recognises that type as open-ended,
// and doesn't report a mismatch of size.
func (u *unit) declareOpenEnded(v llvm.Value) {
	name := v.Name()
	v.SetName("")
	v.ReplaceUses(u.AddVariable(name, llvm.Array(u.Int(8), 1), v.Type().Space()))
	v.Erase()
}

// restoreLinkage marks the definitions that other files may repeat, and stamps the module as having exact
// linkage.
func (u *unit) restoreLinkage(e *spirv.Editor) {
	restore := func(id spirv.ID) {
		if name, linkage := e.Linkage(id); linkage == spirv.Exported && u.linkages[name] != llvm.External {
			e.SetLinkOnce(id, name)
		}
	}
	for _, v := range e.Variables {
		restore(v.Result)
	}
	for _, f := range e.Functions {
		restore(f.Def.Result)
	}
	e.Stamp(link.ExactLinkage)
}
