package multiword

import (
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// helperKey identifies a helper function. One helper serves all the widths that take the same number of words.
type helperKey struct {
	name  string
	words int
}

// Struct returns the type of a structure of 64-bit words.
func (e *Emitter) Struct(words int) spirv.ID {
	return e.editor.Declare(spirv.OpTypeStruct, 0, slices.Repeat([]spirv.ID{e.editor.Int(64)}, words)...)
}

// Unpack returns the integer made of the first words of a structure or a vector of 64-bit words.
func (e *Emitter) Unpack(composite spirv.ID, words int) Int {
	return build(64*words, func(i int) word {
		return word{Emitter: e, size: 64, id: e.Emit(spirv.OpCompositeExtract, e.wordType(64), composite, spirv.ID(i))}
	})
}

// Pack returns x as a value of type t, which is a structure or a vector of 64-bit words.
func (x Int) Pack(t spirv.ID) spirv.ID {
	e := x.words[0].Emitter
	x = x.Field(0, 64*int(e.editor.Layout(t).Len))
	var parts []spirv.ID
	for _, w := range x.words {
		parts = append(parts, w.operand())
	}
	if x.Known() {
		return e.editor.Declare(spirv.OpConstantComposite, t, parts...)
	}
	// Older drivers accept OpCompositeConstruct only with constant operands.
	whole := e.editor.Null(t)
	for i, part := range parts {
		whole = e.Emit(spirv.OpCompositeInsert, t, part, whole, spirv.ID(i))
	}
	return whole
}

// callHelper calls an out-of-line function of two integers, and adds the function to the module on first use.
// body emits its code. It gets the operands padded to whole words, and returns a result that is scale times as
// wide.
func callHelper(name string, x, y Int, scale int, body func(x, y Int) Int) Int {
	e := x.words[0].Emitter
	n := len(x.words)
	key := helperKey{name, n}
	result := e.Struct(scale * n)
	if e.helpers[key] == 0 {
		e.helpers[key] = e.addHelper(key, result, body)
	}
	operands := []spirv.ID{e.helpers[key]}
	for _, w := range slices.Concat(x.words, y.words) {
		operands = append(operands, w.operand())
	}
	return e.Unpack(e.Emit(spirv.OpFunctionCall, result, operands...), scale*n)
}

func (e *Emitter) addHelper(key helperKey, result spirv.ID, body func(x, y Int) Int) spirv.ID {
	params := slices.Repeat([]spirv.ID{e.wordType(64)}, 2*key.words)
	f := e.editor.AddFunction(e.editor.Signature(result, params...))
	e.editor.SetName(f.Def.Result, fmt.Sprintf("%s.i%d", key.name, 64*key.words))
	operand := func(first int) Int {
		return build(64*key.words, func(i int) word { return word{Emitter: e, size: 64, id: f.Params[first+i].Result} })
	}
	caller := e.Builder
	e.editor.Define(f, func(b *spirv.Builder) {
		e.Builder = b
		b.Emit(spirv.OpReturnValue, 0, body(operand(0), operand(key.words)).Pack(result))
	})
	e.Builder = caller
	return f.Def.Result
}
