package structor

import (
	"slices"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file supports static locals and atexit. When a static local is first reached, its destructor is
// registered with __cxa_atexit. No device supplies that function or atexit, so this file defines both. They
// push a handler on a stack in the image's own memory, as a GPU has no heap. An added destructor pops and calls
// the handlers.
//
// C++ destroys static locals and globals in a single order: the reverse of their construction. To keep that
// order, the stack's depth is saved once each global is constructed, and the global's destructor first unwinds
// the stack to that depth:
//
//	construct(g);   =>   construct(g); mark = depth;
//	destroy(g);     =>   unwind(mark); destroy(g);
//
// So a static local that was constructed after g is destroyed before g.

// spareHandlers is the stack space for calls of atexit. A static local registers at most once, but a call of
// atexit may run many times. C requires room for at least 32.
const spareHandlers = 1024

// exitStack holds the ids of the handler stack's variables and types.
type exitStack struct {
	e             *spirv.Editor
	depth, frames spirv.ID // a frame is two words: a function, and its argument
	capacity      uint64
	handler       spirv.ID // the type of a handler: void(void *)
	argument      spirv.ID // the type of its argument
}

// addExitHandlers defines __cxa_atexit and atexit, if the module imports them. It returns the destructors, with
// those that run the registered handlers added.
func addExitHandlers(e *spirv.Editor, destructors []destructor) []destructor {
	var registrars []*spirv.Function
	isRegistrar := map[spirv.ID]bool{}
	capacity := uint64(0)
	for _, f := range e.Functions {
		switch name := e.Name(f.Def.Result); {
		case len(f.Blocks) > 0:
			continue
		case name == "atexit" && len(f.Params) == 1:
			capacity = spareHandlers
		case name != "__cxa_atexit" || len(f.Params) != 3:
			continue
		}
		registrars = append(registrars, f)
		isRegistrar[f.Def.Result] = true
	}
	if len(registrars) == 0 {
		return destructors
	}
	for in := range e.All {
		if in.Op == spirv.OpFunctionCall && isRegistrar[in.ID(0)] {
			capacity++
		}
	}
	s := newExitStack(e, capacity+1)
	for _, f := range registrars {
		s.defineRegistrar(f)
	}
	defineHandle(e)
	unwind := s.addUnwind()
	s.interleave(destructors, unwind)

	all := s.addRunAll(unwind)
	objects := slices.IndexFunc(destructors, func(d destructor) bool { return d.isObject })
	if objects < 0 {
		objects = len(destructors)
	}
	runAll := Entry{Kind: elfscan.Destructor, Function: all, Priority: DefaultPriority}
	destructors = slices.Insert(destructors, objects, destructor{Entry: runAll})
	if objects > 0 {
		// Destructor functions run after that, and may register more handlers. Empty the stack again at the very end.
		runAll.Priority = 0
		destructors = slices.Insert(destructors, 0, destructor{Entry: runAll})
	}
	return destructors
}

func newExitStack(e *spirv.Editor, capacity uint64) *exitStack {
	s := &exitStack{e: e, capacity: capacity, argument: e.Pointer(spirv.StorageClassGeneric, e.Int(8))}
	s.handler = e.Signature(e.Void(), s.argument)
	frames := e.Array(e.Int(64), 2*capacity)
	s.frames = e.AddVariable("__exit_handlers", spirv.Internal, frames, e.Null(frames))
	s.depth = e.AddVariable("__exit_handler_count", spirv.Internal, e.Int(32), e.Constant(32, 0))
	return s
}

// defineHandle defines __dso_handle, whose address is the last argument of __cxa_atexit.
func defineHandle(e *spirv.Editor) {
	for _, v := range e.Variables {
		if name, linkage := e.Linkage(v.Result); name == "__dso_handle" && linkage == spirv.Imported {
			v.Args = []uint32{v.Args[0], uint32(e.Null(e.Layout(v.Type).Pointee))}
			e.SetLinkage(v.Result, name, spirv.Internal)
		}
	}
}

// word returns the address of word 0 or 1 of a frame.
func (s *exitStack) word(b *spirv.Builder, frame spirv.ID, n uint64) spirv.ID {
	first := b.Emit(spirv.OpIMul, b.Int(32), frame, b.Constant(32, 2))
	index := b.Emit(spirv.OpIAdd, b.Int(32), first, b.Constant(32, n))
	return b.Emit(spirv.OpAccessChain, b.Pointer(spirv.StorageClassCrossWorkgroup, b.Int(64)), s.frames, index)
}

// addRunAll adds the destructor that empties the stack.
func (s *exitStack) addRunAll(unwind spirv.ID) spirv.ID {
	f := s.e.AddFunction(s.e.Signature(s.e.Void()))
	s.e.SetName(f.Def.Result, "__run_exit_handlers")
	s.e.Define(f, func(b *spirv.Builder) {
		b.Call(unwind, b.Constant(32, 0))
		b.Emit(spirv.OpReturn, 0)
	})
	return f.Def.Result
}

// defineRegistrar gives a body to __cxa_atexit(function, argument, handle) or to atexit(function).
// Both return zero, or -1 if the stack is full.
func (s *exitStack) defineRegistrar(f *spirv.Function) {
	e := s.e
	function := f.Params[0].Result
	argument := spirv.ID(0)
	if len(f.Params) > 1 {
		argument = f.Params[1].Result
	} else {
		argument = function
		function = e.FunctionPointer(s.addTrampoline())
	}
	e.SetLinkage(f.Def.Result, e.Name(f.Def.Result), spirv.Internal)
	e.Define(f, func(b *spirv.Builder) {
		const deviceScope, relaxed = 1, 0
		update := func(op spirv.Op) spirv.ID {
			return b.Emit(op, b.Int(32), s.depth, b.Constant(32, deviceScope), b.Constant(32, relaxed))
		}
		frame := update(spirv.OpAtomicIIncrement)
		fits, full := b.NewID(), b.NewID()
		b.Emit(spirv.OpBranchConditional, 0, b.Emit(spirv.OpULessThan, b.Bool(), frame, b.Constant(32, s.capacity)), fits, full)
		b.Label(fits)
		b.Emit(spirv.OpStore, 0, s.word(b, frame, 0), b.Emit(spirv.OpConvertPtrToU, b.Int(64), function))
		b.Emit(spirv.OpStore, 0, s.word(b, frame, 1), b.Emit(spirv.OpConvertPtrToU, b.Int(64), argument))
		b.Emit(spirv.OpReturnValue, 0, b.Constant(32, 0))
		b.Label(full)
		update(spirv.OpAtomicIDecrement)
		b.Emit(spirv.OpReturnValue, 0, b.Constant(32, ^uint64(0)))
	})
}

// addTrampoline adds the handler that atexit registers. It calls its argument, a function with no parameters.
func (s *exitStack) addTrampoline() spirv.ID {
	e := s.e
	f := e.AddFunction(s.handler)
	e.SetName(f.Def.Result, "__call_exit_handler")
	e.Define(f, func(b *spirv.Builder) {
		address := b.Emit(spirv.OpConvertPtrToU, b.Int(64), f.Params[0].Result)
		code := b.Pointer(spirv.StorageClassCodeSectionINTEL, b.Signature(b.Void()))
		b.Emit(spirv.OpFunctionPointerCallINTEL, b.Void(), b.Emit(spirv.OpConvertUToPtr, code, address))
		b.Emit(spirv.OpReturn, 0)
	})
	return f.Def.Result
}

// addUnwind adds a function that pops and calls handlers until the stack has the given depth. A handler may
// push further handlers.
func (s *exitStack) addUnwind() spirv.ID {
	e := s.e
	f := e.AddFunction(e.Signature(e.Void(), e.Int(32)))
	e.SetName(f.Def.Result, "__unwind_exit_handlers")
	e.Define(f, func(b *spirv.Builder) {
		var depth spirv.ID
		b.While(func() spirv.ID {
			depth = b.Emit(spirv.OpLoad, b.Int(32), s.depth)
			return b.Emit(spirv.OpUGreaterThan, b.Bool(), depth, f.Params[0].Result)
		}, func() {
			frame := b.Emit(spirv.OpISub, b.Int(32), depth, b.Constant(32, 1))
			b.Emit(spirv.OpStore, 0, s.depth, frame)
			pointer := func(t spirv.ID, n uint64) spirv.ID {
				return b.Emit(spirv.OpConvertUToPtr, t, b.Emit(spirv.OpLoad, b.Int(64), s.word(b, frame, n)))
			}
			code := b.Pointer(spirv.StorageClassCodeSectionINTEL, s.handler)
			b.Emit(spirv.OpFunctionPointerCallINTEL, b.Void(), pointer(code, 0), pointer(s.argument, 1))
		})
		b.Emit(spirv.OpReturn, 0)
	})
	return f.Def.Result
}

// interleave saves the stack's depth where each object is constructed, and makes the object's destructor start
// by unwinding to that depth.
func (s *exitStack) interleave(destructors []destructor, unwind spirv.ID) {
	e := s.e
	type place struct{ function, marker spirv.ID }
	saved := map[place]spirv.ID{}
	var constructors []spirv.ID
	for _, d := range destructors {
		if !d.isObject {
			continue
		}
		at := place{d.function, d.marker}
		if saved[at] == 0 {
			saved[at] = e.AddVariable("__exit_handler_mark", spirv.Internal, e.Int(32), e.Constant(32, 0))
			constructors = append(constructors, d.function)
		}
		started := false
		e.Rewrite(e.Function(d.Function), func(b *spirv.Builder, in spirv.Inst) {
			if !started && in.Op != spirv.OpVariable && in.Op != spirv.OpLine {
				b.Call(unwind, b.Emit(spirv.OpLoad, b.Int(32), saved[at]))
				started = true
			}
			b.Add(in)
		})
	}
	slices.Sort(constructors)
	for _, id := range slices.Compact(constructors) {
		if id == 0 {
			continue
		}
		e.Rewrite(e.Function(id), func(b *spirv.Builder, in spirv.Inst) {
			var mark spirv.ID
			switch in.Op {
			case spirv.OpReturn, spirv.OpReturnValue:
				mark = saved[place{id, 0}]
			case spirv.OpStore:
				if marker := variableAt(e, in.ID(0)); marker != 0 {
					mark = saved[place{id, marker}]
				}
			}
			if mark != 0 {
				b.Emit(spirv.OpStore, 0, mark, b.Emit(spirv.OpLoad, b.Int(32), s.depth))
			}
			b.Add(in)
		})
	}
}
