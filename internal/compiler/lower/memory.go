package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// The bits of a memory operand.
const volatileAccess, alignedAccess = 1, 2

func memory() map[spirv.Op]handler {
	return map[spirv.Op]handler{
		spirv.OpVariable: func(f *function, in *spirv.Inst) []*ir.Value {
			p := f.slot(in.Result, f.pointeeOf(in.Result))
			f.markUndefined(p)
			if in.ID(1) != 0 {
				f.storeValue(p, in.ID(1), false)
			}
			return one(p)
		},
		spirv.OpLoad: func(f *function, in *spirv.Inst) []*ir.Value {
			if builtin, ok := f.builtinOf(in.ID(0)); ok {
				return f.builtin(builtin, f.typeNamed(in.Type))
			}
			p := f.pointer(in.ID(0))
			f.markMembers(in.ID(0), false)
			var result []*ir.Value
			start := len(f.Block.Values)
			for _, s := range scalarsOf(f.typeNamed(in.Type)) {
				result = append(result, f.load(s.t, f.Offset(p, s.offset), in.Word(1)&volatileAccess != 0))
			}
			f.noteAlignment(start, in, 1)
			return result
		},
		spirv.OpStore: func(f *function, in *spirv.Inst) []*ir.Value {
			p := f.pointer(in.ID(0))
			f.markMembers(in.ID(0), true)
			start := len(f.Block.Values)
			f.storeValue(p, in.ID(1), in.Word(2)&volatileAccess != 0)
			f.noteAlignment(start, in, 2)
			return nil
		},
		spirv.OpCopyMemory: func(f *function, in *spirv.Inst) []*ir.Value {
			return f.copyMemory(in, ir.Bits(ir.I64, f.pointeeOf(in.ID(0)).Size))
		},
		spirv.OpCopyMemorySized: func(f *function, in *spirv.Inst) []*ir.Value {
			return f.copyMemory(in, f.as(ir.I64, f.scalar(in.ID(2))))
		},
		spirv.OpAccessChain: accessChain(false), spirv.OpInBoundsAccessChain: accessChain(false),
		spirv.OpPtrAccessChain: accessChain(true), spirv.OpInBoundsPtrAccessChain: accessChain(true),
		spirv.OpPtrDiff: func(f *function, in *spirv.Inst) []*ir.Value {
			bytes := f.Do(ir.Sub, f.index(in.ID(0)), f.index(in.ID(1)))
			return one(f.DoImm(ir.SDiv, bytes, f.pointeeOf(in.ID(0)).Size))
		},
		spirv.OpSizeOf: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(ir.Bits(ir.I64, f.pointeeOf(in.ID(0)).Size))
		},
		spirv.OpGenericCastToPtrExplicit: explicitCast,
		spirv.OpGenericPtrMemSemantics: func(f *function, in *spirv.Inst) []*ir.Value {
			const workgroupMemory, crossWorkgroupMemory = 0x100, 0x200
			local := f.isIn(ir.SpaceLocal, f.pointer(in.ID(0)))
			return one(f.Do(ir.Select, local, ir.Bits(ir.I32, workgroupMemory), ir.Bits(ir.I32, crossWorkgroupMemory)))
		},
	}
}

// slot reserves private memory for the variable or parameter id, which holds a t.
func (f *function) slot(id spirv.ID, t *spirv.Type) *ir.Value {
	const maxSize = 1 << 30
	if t.Size > maxSize {
		refuse("a private variable of %d bytes is over {device}'s limit of %d", t.Size, maxSize)
	}
	p := f.Func.NewSlot(t.Size, f.alignment(id, t))
	p.Slot.Shared = f.src.Decoration(id, spirv.DecorationAliased) != nil // as package openmp marks them
	if f.out.Checked && f.src.Name(id) != "" {
		p.Slot.Name = f.readable(id)
	}
	return p
}

// noteAlignment copies the alignment in a memory operand to the first access that was emitted from start on.
func (f *function) noteAlignment(start int, in *spirv.Inst, operand int) {
	align := uint64(in.Word(operand + 1))
	for _, v := range f.Block.Values[start:] {
		if (v.Op == ir.Load || v.Op == ir.Store) && in.Word(operand)&alignedAccess != 0 {
			v.Imm = min(align&-align, 1<<16)
			return
		}
	}
}

func (f *function) load(t ir.Type, p *ir.Value, volatile bool) *ir.Value {
	if t == ir.Bool {
		return f.as(t, f.load(ir.I8, p, volatile))
	}
	v := f.Emit(ir.Load, t, p)
	v.Volatile = volatile
	return v
}

func (f *function) store(p, v *ir.Value, volatile bool) {
	if v.Type == ir.Bool {
		v = f.as(ir.I8, v)
	}
	if volatile {
		f.markVolatileStore()
	}
	f.Store(p, v).Volatile = volatile
}

func (f *function) storeValue(p *ir.Value, id spirv.ID, volatile bool) {
	const fewScalars = 64 // a larger constant is copied from memory instead
	def := f.def(id)
	if def.Op == spirv.OpFunction {
		f.store(p, f.scalar(id), volatile)
		return
	}
	t := f.typeOf(id)
	switch size := ir.Bits(ir.I64, t.Size); {
	case t.Scalars > fewScalars && (def.Op == spirv.OpConstantNull || def.Op == spirv.OpUndef):
		f.Emit(ir.MemSet, ir.Void, p, ir.Bits(ir.I8, 0), size)
	case t.Scalars > fewScalars && def.Op == spirv.OpConstantComposite:
		from := f.newGlobal(t.Size, t.Align, true)
		f.initialise(from.Global, id)
		f.Emit(ir.MemCopy, ir.Void, p, from, size)
	default:
		values := f.value(id)
		for i, s := range scalarsOf(t) {
			f.store(f.Offset(p, s.offset), values[i], volatile)
		}
	}
}

func (f *function) copyMemory(in *spirv.Inst, size *ir.Value) []*ir.Value {
	f.Emit(ir.MemCopy, ir.Void, f.pointer(in.ID(0)), f.pointer(in.ID(1)), size)
	return nil
}

// element returns the address of element index, of the given size, from p.
func (f *function) element(p, index *ir.Value, size uint64) *ir.Value {
	return f.Do(ir.PtrAdd, p, f.DoImm(ir.Mul, index, size))
}

// accessChain walks into the pointee. With stride set, the first index steps
// over whole pointees.
func accessChain(stride bool) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		p := f.pointer(in.ID(0))
		t := f.pointeeOf(in.ID(0))
		next := 1
		path := f.paths[in.ID(0)]
		if stride {
			step := f.index(in.ID(1))
			if !step.Is(0) {
				path = memberPath{}
			}
			p = f.element(p, step, t.Size)
			next = 2
		}
		for ; next < len(in.Args); next++ {
			switch index := f.index(in.ID(next)); {
			case t.Kind == spirv.Array || t.Kind == spirv.Vector:
				p = f.element(p, index, t.Elem.Size)
				path.index(index, t.Elem, p)
				t = t.Elem
			case index.Op != ir.Const:
				refuse("its index into %v %%%d is not a constant", t.Def.Op, t.Def.Result)
			case index.Imm == 0 && !isComposite(t):
				// LLVM may give the base the type of its own first member.
			default:
				member := memberOf(t, index.Imm)
				p = f.Offset(p, member.Offset)
				path.enter(t, index.Imm, p)
				t = member.Type
			}
		}
		f.keepPath(in.Result, path)
		return one(p)
	}
}

func explicitCast(f *function, in *spirv.Inst) []*ir.Value {
	space := uint64(ir.SpaceGlobal)
	switch spirv.StorageClass(in.Args[1]) {
	case spirv.StorageClassWorkgroup:
		space = ir.SpaceLocal
	case spirv.StorageClassFunction:
		space = ir.SpacePrivate
	}
	return one(f.onlyIn(space, f.pointer(in.ID(0))))
}

func (f *function) isIn(space uint64, p *ir.Value) *ir.Value {
	return f.DoImm(ir.Eq, f.Emit(ir.SpaceOf, ir.I32, p), space)
}

// onlyIn gives null for a pointer into another space.
func (f *function) onlyIn(space uint64, p *ir.Value) *ir.Value {
	return f.Do(ir.Select, f.isIn(space, p), p, ir.Bits(ir.Ptr, 0))
}
