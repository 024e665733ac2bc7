package spirv

import "slices"

// Builder writes the blocks of a function.
type Builder struct {
	*Editor
	blocks    []Block
	variables []Inst // for the start of the function
}

// AddFunction adds a function of the given type, with its parameters and no body.
func (e *Editor) AddFunction(signature ID) *Function {
	types := e.Defined(signature)
	f := &Function{Def: &Inst{Op: OpFunction, Type: types.ID(0), Result: e.NewID(), Args: []uint32{0, uint32(signature)}}}
	for _, t := range types.Args[1:] {
		f.Params = append(f.Params, &Inst{Op: OpFunctionParameter, Type: ID(t), Result: e.NewID()})
	}
	e.addFunction(f)
	return f
}

func (e *Editor) addFunction(f *Function) {
	e.Functions = append(e.Functions, f)
	e.grow(f.Def.Result).function = f
	for in := range f.All {
		e.define(in)
	}
}

// Define gives a function the body that write emits, in place of any that it had.
func (e *Editor) Define(f *Function, write func(b *Builder)) {
	b := &Builder{Editor: e}
	b.Label(e.NewID())
	write(b)
	b.finish(f)
}

// Rewrite rebuilds a function's body. It calls each for every instruction in order, and what each emits becomes
// the new body, so each must Add the instructions that it wants to keep. If each splits a block by starting a
// new one, Rewrite updates the phis of the block's successors.
func (e *Editor) Rewrite(f *Function, each func(b *Builder, in Inst)) {
	b := &Builder{Editor: e}
	ends := map[ID]ID{} // the last part of each block that was split
	original := map[ID]bool{}
	for _, block := range f.Blocks {
		original[block.Label] = true
		b.Label(block.Label)
		for _, in := range block.Insts {
			each(b, in)
		}
		if last := b.Block(); last != block.Label {
			ends[block.Label] = last
		}
	}
	b.finish(f)
	for _, block := range f.Blocks {
		for _, in := range block.Insts {
			for i := 1; original[block.Label] && in.Op == OpPhi && i < len(in.Args); i += 2 {
				if last, split := ends[in.ID(i)]; split {
					in.Args[i] = uint32(last)
				}
			}
		}
	}
}

// Prepend adds instructions at the start of a function, after its variables. The function's own instructions keep their operands in place.
func (e *Editor) Prepend(f *Function, emit func(b *Builder)) {
	done := false
	e.Rewrite(f, func(b *Builder, in Inst) {
		if !done && in.Op != OpVariable && in.Op != OpLine && in.Op != OpNoLine {
			done = true
			emit(b)
		}
		b.Add(in)
	})
}

// finish makes the written blocks the body of f. SPIR-V requires variables to come first in the entry block.
func (b *Builder) finish(f *Function) {
	if len(b.variables) > 0 {
		b.blocks[0].Insts = slices.Concat(b.variables, b.blocks[0].Insts)
	}
	f.Blocks = b.blocks
	for in := range f.All {
		b.define(in)
	}
}

// Label starts a block.
func (b *Builder) Label(id ID) {
	b.define(&Inst{Op: OpLabel, Result: id})
	b.blocks = append(b.blocks, Block{Label: id})
}

// Block returns the label of the block that is being written.
func (b *Builder) Block() ID { return b.blocks[len(b.blocks)-1].Label }

// Add appends an instruction as it is.
func (b *Builder) Add(in Inst) {
	block := &b.blocks[len(b.blocks)-1]
	block.Insts = append(block.Insts, in)
	b.define(&block.Insts[len(block.Insts)-1])
}

// Emit appends an instruction, and returns its result if it has one. If it has no type, t is zero.
func (b *Builder) Emit(op Op, t ID, operands ...ID) ID {
	in := Inst{Op: op, Type: t, Args: wordsOf(operands)}
	if op.shape().result {
		in.Result = b.NewID()
	}
	b.Add(in)
	return in.Result
}

// Call appends a call of a function.
func (b *Builder) Call(function ID, args ...ID) ID {
	return b.Emit(OpFunctionCall, b.Defined(function).Type, append([]ID{function}, args...)...)
}

// Variable returns the address of a new private variable, which holds a t.
func (b *Builder) Variable(t ID) ID {
	const class = StorageClassFunction
	in := Inst{Op: OpVariable, Type: b.Pointer(class, t), Result: b.NewID(), Args: []uint32{uint32(class)}}
	b.define(&in)
	b.variables = append(b.variables, in)
	return in.Result
}

// While emits a loop. condition emits the test, and returns its Boolean.
func (b *Builder) While(condition func() ID, body func()) {
	head, inside, after := b.NewID(), b.NewID(), b.NewID()
	b.Emit(OpBranch, 0, head)
	b.Label(head)
	b.Emit(OpBranchConditional, 0, condition(), inside, after)
	b.Label(inside)
	body()
	b.Emit(OpBranch, 0, head)
	b.Label(after)
}

// SetParam replaces a function's parameter. The caller must update the function's type to match.
func (e *Editor) SetParam(f *Function, i int, param *Inst) {
	f.Params[i] = param
	e.define(param)
}
