package pass

import (
	"strconv"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// nameVariables gives each private variable its name in the source, for the reports of checks.
// A function may have several of one name, which LLVM doesn't allow. So they pass through
// the back end under numbers.
func (u *unit) nameVariables() {
	u.variables = map[string]string{}
	for _, in := range u.Instructions() {
		for _, d := range u.Declarations(in) {
			standIn := "__zeoffload_variable." + strconv.Itoa(len(u.variables))
			u.variables[standIn] = d.Name
			u.KeepNames()
			d.Address.SetName(standIn)
		}
	}
}

func (u *unit) restoreNames(e *spirv.Editor) {
	for _, f := range e.Functions {
		for _, block := range f.Blocks {
			for _, in := range block.Insts {
				if name, found := u.variables[e.Name(in.Result)]; found {
					e.SetName(in.Result, name)
				}
			}
		}
	}
}
