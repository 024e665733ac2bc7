// Package inline replaces calls with copies of their callees.
//
// The back end's own compiler inlines for speed. This package is for the passes that must see
// all of a kernel in one function, such as vectorizing and the removal of barriers. The calling
// block is cut in two, and the callee's returns become jumps to the second half:
//
//	b0(%0:i32):                  b0(%0:i32):
//	  %1:(i32) = call[f1] %0       jump b1(%0)
//	  %2:i32 = result[0] %1      b1(%1:i32):             ; f1's body
//	  return %2                    %2:i32 = mul %1, %1
//	                               jump b2(%2)
//	                             b2(%3:i32):
//	                               return %3
package inline

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Calls inlines into f each direct call that wanted approves, and then the calls
// that this brings in. It stops and returns false if f would grow past limit
// instructions, which a recursion always does. f is valid even then.
func Calls(f *ir.Func, limit int, wanted func(callee *ir.Func) bool) bool {
	results := map[*ir.Value]*ir.Value{}
	defer func() {
		f.Replace(results)
		f.Order()
	}()
	size := f.Size()
	for i := 0; i < len(f.Blocks); i++ {
		b := f.Blocks[i]
		at := slices.IndexFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Call && wanted(v.Func) })
		if at < 0 {
			continue
		}
		size += b.Values[at].Func.Size() + 1
		if size > limit {
			return false
		}
		splice(f, b, at, results)
	}
	return true
}

// splice cuts b at a call, and puts a copy of the callee between the halves.
func splice(f *ir.Func, b *ir.Block, at int, results map[*ir.Value]*ir.Value) {
	call := b.Values[at]
	body := call.Func.Clone()
	after := &ir.Block{Values: b.Values[at+1:], Exit: b.Exit}
	for _, t := range call.Results {
		after.AddParam(t)
	}
	for len(after.Values) > 0 && after.Values[0].Op == ir.Result {
		results[after.Values[0]] = after.Params[after.Values[0].Imm]
		after.Values = after.Values[1:]
	}
	b.Values = b.Values[:at:at]
	b.Exit = ir.JumpTo(body.Blocks[0], call.Args...)
	if body.UserPos() == nil {
		attributeToCall(body, call)
	}
	for _, block := range body.Blocks {
		if block.Exit.Kind == ir.Return {
			block.Exit = ir.JumpTo(after, block.Exit.Args...)
		}
	}
	f.Blocks = append(append(f.Blocks, body.Blocks...), after)
	f.Slots = append(f.Slots, body.Slots...)
}

// attributeToCall gives library code the source position of its call.
func attributeToCall(body *ir.Func, call *ir.Value) {
	for _, block := range body.Blocks {
		for _, v := range block.Values {
			v.Pos = call.Pos
		}
		block.Exit.Pos = call.Pos
	}
}
