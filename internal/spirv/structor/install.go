package structor

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// install adds one pointer variable for each entry, and the kernel that calls them.
func (p protocol) install(e *spirv.Editor, entries []Entry) {
	if len(entries) == 0 {
		return
	}
	code := e.Pointer(spirv.StorageClassCodeSectionINTEL, e.Signature(e.Void()))
	taken := map[string]bool{}
	serial := 0
	for _, entry := range entries {
		name := entry.symbol
		for name == "" || taken[name] {
			serial++
			name = fmt.Sprintf("%s%s_%016x_%d", p.prefix, label(e, entry.Function), serial, entry.Priority)
		}
		taken[name] = true
		variable := e.AddVariable(name, spirv.Exported, code, e.FunctionPointer(procedure(e, entry.Function)))
		e.Decorate(variable, spirv.DecorationConstant)
	}
	p.addKernel(e, code)
}

// label returns a function's name as it appears in the name of its pointer variable. It matches clang's
// spelling.
func label(e *spirv.Editor, function spirv.ID) string {
	if name := e.Name(function); name != "" {
		return strings.ReplaceAll(name, ".", "_")
	}
	return fmt.Sprint("function", function)
}

// procedure returns a function with no parameters and no result that calls the given function. C allows a
// constructor to have both. The wrapper passes zeros for the parameters.
func procedure(e *spirv.Editor, id spirv.ID) spirv.ID {
	function := e.Function(id)
	if function == nil {
		spirv.Refuse("the constructor or destructor %%%d is not a function", id)
	}
	if len(function.Params) == 0 && e.Defined(function.Def.Type).Op == spirv.OpTypeVoid {
		return id
	}
	wrapper := e.AddFunction(e.Signature(e.Void()))
	e.SetName(wrapper.Def.Result, "__call_"+e.Name(id))
	e.Define(wrapper, func(b *spirv.Builder) {
		var zeros []spirv.ID
		for _, param := range function.Params {
			zeros = append(zeros, b.Null(param.Type))
		}
		b.Call(id, zeros...)
		b.Emit(spirv.OpReturn, 0)
	})
	return wrapper.Def.Result
}

// addKernel adds the kernel that calls each pointer between the two bounds: for
// constructors from the start upwards, and for destructors from the end downwards.
func (p protocol) addKernel(e *spirv.Editor, code spirv.ID) {
	cursor := e.Pointer(spirv.StorageClassCrossWorkgroup, code)
	from := e.AddVariable(p.start, spirv.Exported, cursor, e.Null(cursor))
	to := e.AddVariable(p.end, spirv.Exported, cursor, e.Null(cursor))
	step := e.Constant(64, 1)
	if p.kind == elfscan.Destructor {
		from, to = to, from
		step = e.Constant(64, ^uint64(0)) // -1
	}
	kernel := e.AddFunction(e.Signature(e.Void()))
	e.SetName(kernel.Def.Result, p.kernel)
	e.AddKernel(kernel.Def.Result, p.kernel)
	e.Define(kernel, func(b *spirv.Builder) {
		position := b.Variable(cursor)
		b.Emit(spirv.OpStore, 0, position, b.Emit(spirv.OpLoad, cursor, from))
		limit := b.Emit(spirv.OpConvertPtrToU, b.Int(64), b.Emit(spirv.OpLoad, cursor, to))
		var at spirv.ID
		b.While(func() spirv.ID {
			at = b.Emit(spirv.OpLoad, cursor, position)
			return b.Emit(spirv.OpINotEqual, b.Bool(), b.Emit(spirv.OpConvertPtrToU, b.Int(64), at), limit)
		}, func() {
			next := b.Emit(spirv.OpPtrAccessChain, cursor, at, step)
			b.Emit(spirv.OpStore, 0, position, next)
			if p.kind == elfscan.Destructor {
				at = next
			}
			b.Emit(spirv.OpFunctionPointerCallINTEL, b.Void(), b.Emit(spirv.OpLoad, code, at))
		})
		b.Emit(spirv.OpReturn, 0)
	})
}
