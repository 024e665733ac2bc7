package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file moves the values of a recursive function into its frame, as LLVM's reg2mem does. See recursion.go.

// frame is the layout of one function's frame. All the maps give offsets in it.
type frame struct {
	function *spirv.Function
	size     uint64
	result   uint64
	values   map[spirv.ID]uint64 // the parameters, and the values that are used outside their blocks
	objects  map[spirv.ID]uint64 // what a variable, or a parameter that is passed by value, points to
	incoming map[spirv.ID]uint64 // where a block leaves the value for a phi

	start   uint64                  // the state at its first block
	resumes map[spirv.ID]resumption // by the block that follows a recursive call
}

// resumption is where a function goes on after a recursive call.
type resumption struct {
	state uint64
	call  spirv.Inst
}

func (m *machine) isRecursive(in *spirv.Inst) bool {
	return in.Op == spirv.OpFunctionCall && m.frames[in.ID(0)] != nil
}

// layOut ends a block after each recursive call, and gives the function's values their offsets.
func (m *machine) layOut(f *frame) {
	p := m.p
	f.start = m.addState(f.function.Blocks[0].Label)
	f.resumes = map[spirv.ID]resumption{}
	p.Rewrite(f.function, func(b *spirv.Builder, in spirv.Inst) {
		b.Add(in)
		if m.isRecursive(&in) {
			next := b.NewID()
			b.Emit(spirv.OpBranch, 0, next)
			b.Label(next)
			f.resumes[next] = resumption{m.addState(next), in}
		}
	})

	f.size = frameHeaderSize
	reserve := func(size, align uint64) uint64 {
		offset := spirv.AlignUp(f.size, align)
		f.size = offset + size
		m.align = max(m.align, align)
		return offset
	}
	reserveValue := func(t spirv.ID) uint64 { return reserve(p.Layout(t).Size, p.Layout(t).Align) }
	f.result = reserveValue(f.function.Def.Type)
	f.values = map[spirv.ID]uint64{}
	f.objects = map[spirv.ID]uint64{}
	f.incoming = map[spirv.ID]uint64{}
	escapes := m.escaping(f)
	for in := range f.function.All {
		isParameter := in.Op == spirv.OpFunctionParameter
		switch {
		case in.Op == spirv.OpVariable || isParameter && p.ByValue(in.Result):
			t := p.contents(in)
			f.objects[in.Result] = reserve(t.Size, alignment(p.Editor, in.Result, t))
		case isParameter || escapes[in.Result]:
			f.values[in.Result] = reserveValue(in.Type)
		}
		if in.Op == spirv.OpPhi {
			f.incoming[in.Result] = reserveValue(in.Type)
		}
	}
	if f.size > StackSize/2 {
		spirv.Refuse("the function %s may call itself and has %d bytes of variables; on an OpenCL device the limit is %d",
			p.spell(f.function.Def.Result), f.size, StackSize/2)
	}
}

// escaping returns the values that are used outside the block that defines them.
func (m *machine) escaping(f *frame) map[spirv.ID]bool {
	home := map[spirv.ID]spirv.ID{}
	for _, block := range f.function.Blocks {
		for _, in := range block.Insts {
			home[in.Result] = block.Label
		}
	}
	for block, r := range f.resumes {
		home[r.call.Result] = block
	}
	escapes := map[spirv.ID]bool{}
	use := func(value, block spirv.ID) {
		if home[value] != 0 && home[value] != block {
			escapes[value] = true
		}
	}
	for _, block := range f.function.Blocks {
		for _, in := range block.Insts {
			if in.Op == spirv.OpPhi { // it uses each value at the end of the block that the value comes from
				for pair := range slices.Chunk(idsOf(in.Args), 2) {
					use(pair[0], pair[1])
				}
				continue
			}
			for operand := range m.p.Operands(&in) {
				use(spirv.ID(*operand), block.Label)
			}
		}
	}
	return escapes
}

// slot returns a pointer to the t at an offset from a frame's start.
func slot(b *spirv.Builder, base spirv.ID, offset uint64, t spirv.ID) spirv.ID {
	address := b.Emit(spirv.OpPtrAccessChain, b.TypeOf(base), base, b.Constant(32, offset))
	return convert(b, address, b.Pointer(spirv.StorageClassFunction, t))
}

func load(b *spirv.Builder, base spirv.ID, offset uint64, t spirv.ID) spirv.ID {
	return b.Emit(spirv.OpLoad, t, slot(b, base, offset, t))
}

func store(b *spirv.Builder, base spirv.ID, offset uint64, value spirv.ID) {
	b.Emit(spirv.OpStore, 0, slot(b, base, offset, b.TypeOf(value)), value)
}

// fill writes the header and the arguments of a new frame.
func (f *frame) fill(b *spirv.Builder, base, resume, caller spirv.ID, args []spirv.ID) {
	if len(args) < len(f.function.Params) {
		spirv.Refuse("a function that takes %d arguments is called with %d", len(f.function.Params), len(args))
	}
	store(b, base, resumeSlot, resume)
	store(b, base, callerSlot, caller)
	for i, param := range f.function.Params {
		if offset, isCopy := f.objects[param.Result]; isCopy {
			size := b.Constant(64, pointee(b.Editor, param.Type).Size)
			b.Emit(spirv.OpCopyMemorySized, 0, slot(b, base, offset, b.Int(8)), args[i], size)
		} else {
			store(b, base, f.values[param.Result], convert(b, args[i], param.Type))
		}
	}
}

// addBody adds a function's blocks to the merged one.
func (m *machine) addBody(b *spirv.Builder, f *frame) {
	phis := map[spirv.ID][][2]spirv.ID{} // each phi and its value, by the block that the value comes from
	for in := range f.function.All {
		for i := 0; in.Op == spirv.OpPhi && i < len(in.Args); i += 2 {
			phis[in.ID(i+1)] = append(phis[in.ID(i+1)], [2]spirv.ID{in.Result, in.ID(i)})
		}
	}
	for _, block := range f.function.Blocks {
		b.Label(block.Label)
		w := &blockWriter{machine: m, frame: f, b: b, known: map[spirv.ID]spirv.ID{}}
		w.offset = b.Emit(spirv.OpLoad, b.Int(32), m.top)
		w.base = b.Emit(spirv.OpPtrAccessChain, b.TypeOf(m.stack), m.stack, w.offset)
		if r, resumes := f.resumes[block.Label]; resumes {
			w.takeResult(r.call)
		}
		for i, in := range block.Insts {
			if m.isRecursive(&in) {
				w.push(in, f.resumes[block.Insts[i+1].ID(0)].state)
				break
			}
			if endsBlock(in.Op) {
				for _, phi := range phis[block.Label] {
					store(b, w.base, f.incoming[phi[0]], convert(b, w.value(phi[1]), b.TypeOf(phi[0])))
				}
			}
			w.add(in)
		}
	}
}

// blockWriter rewrites one block of a recursive function.
type blockWriter struct {
	*machine
	*frame
	b            *spirv.Builder
	offset, base spirv.ID              // of the frame: in the stack, and as a pointer
	known        map[spirv.ID]spirv.ID // what stands for each value that the block has defined or fetched
}

// value returns what stands for an operand in this block.
func (w *blockWriter) value(id spirv.ID) spirv.ID {
	if w.known[id] != 0 {
		return w.known[id]
	}
	b := w.b
	if offset, isObject := w.objects[id]; isObject {
		w.known[id] = convert(b, slot(b, w.base, offset, b.Int(8)), b.TypeOf(id))
	} else if offset, isKept := w.values[id]; isKept {
		w.known[id] = load(b, w.base, offset, b.TypeOf(id))
	} else {
		return id
	}
	return w.known[id]
}

// define notes that the block has a value, and keeps that in the frame if another block needs it.
func (w *blockWriter) define(id, value spirv.ID) {
	w.known[id] = value
	if offset, isKept := w.values[id]; isKept {
		store(w.b, w.base, offset, value)
	}
}

func (w *blockWriter) add(in spirv.Inst) {
	switch in.Op {
	case spirv.OpVariable:
	case spirv.OpPhi:
		w.define(in.Result, load(w.b, w.base, w.incoming[in.Result], in.Type))
	case spirv.OpReturnValue:
		store(w.b, w.base, w.result, convert(w.b, w.value(in.ID(0)), w.function.Def.Type))
		w.pop()
	case spirv.OpReturn:
		w.pop()
	default:
		for operand := range w.b.Operands(&in) {
			*operand = uint32(w.value(spirv.ID(*operand)))
		}
		w.b.Add(in)
		if in.Result != 0 {
			w.define(in.Result, in.Result)
		}
	}
}

// stride is the distance from this frame to that of a callee.
func (w *blockWriter) stride() uint64 { return spirv.AlignUp(w.size, w.align) }

func (w *blockWriter) push(call spirv.Inst, resume uint64) {
	b, callee := w.b, w.frames[call.ID(0)]
	args := idsOf(call.Args[1:])
	for i, arg := range args {
		args[i] = w.value(arg)
	}
	next := b.Emit(spirv.OpIAdd, b.Int(32), w.offset, b.Constant(32, w.stride()))
	fits, full := b.NewID(), b.NewID()
	b.Emit(spirv.OpBranchConditional, 0, b.Emit(spirv.OpULessThanEqual, b.Bool(), next, b.Constant(32, StackSize-callee.size)), fits, full)

	b.Label(full)
	b.Call(w.p.runtime["__zeoffload_stack_overflow"])
	b.Emit(spirv.OpReturn, 0)

	b.Label(fits)
	callee.fill(b, slot(b, w.base, w.stride(), b.Int(8)), b.Constant(32, resume), w.offset, args)
	w.goTo(b, b.Constant(32, callee.start), next)
}

func (w *blockWriter) pop() {
	b := w.b
	w.goTo(b, load(b, w.base, resumeSlot, b.Int(32)), load(b, w.base, callerSlot, b.Int(32)))
}

// takeResult reads what a callee has left in its frame.
func (w *blockWriter) takeResult(call spirv.Inst) {
	b, callee := w.b, w.frames[call.ID(0)]
	if b.Layout(call.Type).Kind != spirv.Void {
		w.define(call.Result, convert(b, load(b, w.base, w.stride()+callee.result, callee.function.Def.Type), call.Type))
	}
}
