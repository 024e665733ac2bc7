package pass

import (
	"strconv"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// This file gives private variables their source names in the SPIR-V, for the reports of checks.
//
// A function may have several variables of one name, which LLVM doesn't allow. So each name goes through the
// back end as a numbered stand-in, and restoreNames looks the number up. An alloca carries the stand-in as its
// own name. That doesn't work for a variable that OpenMP's runtime allocates, as the back end drops the name of
// a call. Such a call is preceded by a call of a marker with the number.

const nameMarker = "__zeoffload_name"

func standIn(index int) string { return nameMarker + "." + strconv.Itoa(index) }

func (u *unit) nameVariables() {
	u.variables = map[string]string{}
	for _, in := range u.Instructions() {
		for _, d := range u.Declarations(in) {
			index := len(u.variables)
			switch address := d.Address; {
			case address.Opcode() == llvm.Alloca:
				u.KeepNames()
				address.SetName(standIn(index))
			case address.Opcode() == llvm.Call && isAllocator(address.Callee().AsFunction()):
				marker := u.Function(nameMarker, llvm.Signature(u.Void(), u.Int(32)))
				u.Before(address, func(b llvm.Builder) { b.Call(marker, b.Int(32).Const(uint64(index))) })
			default:
				continue
			}
			u.variables[standIn(index)] = d.Name
		}
	}
}

func isAllocator(f llvm.Value) bool { return !f.IsNil() && f.Name() == "__kmpc_alloc_shared" }

func (u *unit) restoreNames(e *spirv.Editor) {
	if len(u.variables) == 0 {
		return
	}
	var pending string // the stand-in for the next call
	for _, f := range e.Functions {
		if len(f.Blocks) == 0 {
			continue
		}
		e.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			key := e.Name(in.Result)
			switch {
			case in.Op == spirv.OpFunctionCall && e.Name(in.ID(0)) == nameMarker:
				index, _ := e.Literal(in.ID(1))
				pending = standIn(int(index))
				return
			case in.Op == spirv.OpFunctionCall:
				key = pending
				pending = ""
			}
			b.Add(in)
			if name, found := u.variables[key]; found {
				e.SetName(in.Result, name)
			}
		})
	}
}
