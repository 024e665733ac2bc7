package pass

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// noteLinkage has the back end export all that is not local to the file. Under OpenMP it would
// hide the functions, and it says nothing of which definitions may repeat.
func (u *unit) noteLinkage() {
	for _, name := range []string{"llvm.used", "llvm.compiler.used"} { // these have served their purpose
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
			u.giveOneByte(v)
		}
	}
}

// giveOneByte declares an array of unknown length in the one way that the linker can tell from a mismatch of size.
func (u *unit) giveOneByte(v llvm.Value) {
	name := v.Name()
	v.SetName("")
	v.ReplaceUses(u.AddVariable(name, llvm.Array(u.Int(8), 1), v.Type().Space()))
	v.Erase()
}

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
