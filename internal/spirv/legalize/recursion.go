package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// OpenCL forbids recursion. Ordinary C++ has it, and a dispatcher makes it appear wherever a virtual function
// calls another of the same type. So the functions of each cycle in the call graph are merged into one
// loop, which keeps their frames on a stack of its own:
//
//	int f(int n) {                 int f(int n) { char stack[StackSize]; push(n); run(stack); return result; }
//		if (n == 0) return 1;
//		return n * f(n - 1);       void run(char *stack) {
//	}                                  for (state = START; state != DONE;) switch (state) {
//	                                   case START:  if (frame->n == 0) { frame->result = 1; pop(); } else push(frame->n - 1);
//	                                   case RESUME: frame->result = frame->n * callee->result; pop();
//	                               } }
//
// push starts a frame and goes to START. pop goes to the state that the frame was pushed with.
// A value that is used outside its own block is kept in the frame, so nothing is lost over a call.

// StackSize is the room, in bytes, for the frames of one recursion in one work-item. A deeper one fails the launch.
const StackSize = 64 << 10

// What each frame starts with. Both are 32-bit integers.
const (
	resumeSlot      = 0 // the state in which its caller goes on
	callerSlot      = 4 // the offset of its caller's frame
	frameHeaderSize = 8
)

// doneState ends the loop.
const doneState = 0

func (p *program) removeRecursion() {
	waits := p.waitingFunctions()
	for _, cycle := range p.cycles() {
		if id := cycle[0].Def.Result; waits[id] {
			spirv.Refuse("the function %s may call itself and has a barrier or a group operation, which an OpenCL device can't run", p.spell(id))
		}
		p.keepScalar(cycle[0].Def.Result)
		p.mergeCycle(cycle)
	}
}

// keepScalar asks the runtime not to vectorize the kernels that reach a function. Intel's CPU runtime would
// give each lane a stack, and then allow groups of one work-item only, for lack of private memory.
func (p *program) keepScalar(function spirv.ID) {
	const float4 = 4<<16 | 5 // says that the source is already vectorized
	for _, k := range p.kernels {
		if !p.HasMode(k, spirv.ExecutionModeVecTypeHint) && p.Reach([]spirv.ID{k})[function] {
			p.AddMode(k, spirv.ExecutionModeVecTypeHint, float4)
		}
	}
}

// cycles returns the strongly connected components of the call graph that have a cycle, by Tarjan's algorithm.
func (p *program) cycles() (cycles [][]*spirv.Function) {
	const finished = 1 << 62
	numbers := map[*spirv.Function]int{} // in the order of the visits, from 1
	var stack []*spirv.Function
	var visit func(f *spirv.Function) (lowest int)
	visit = func(f *spirv.Function) int {
		if numbers[f] != 0 {
			return numbers[f]
		}
		numbers[f] = len(numbers) + 1
		lowest, depth := numbers[f], len(stack)
		stack = append(stack, f)
		called := callees(f)
		for _, id := range called {
			lowest = min(lowest, visit(p.Function(id)))
		}
		if lowest < numbers[f] {
			return lowest
		}
		component := slices.Clone(stack[depth:])
		stack = stack[:depth]
		for _, member := range component {
			numbers[member] = finished
		}
		if len(component) > 1 || slices.Contains(called, f.Def.Result) {
			cycles = append(cycles, component)
		}
		return finished
	}
	for _, f := range p.Functions {
		visit(f)
	}
	return cycles
}

// machine is the merged function of one cycle, while it is written.
type machine struct {
	p      *program
	frames map[spirv.ID]*frame // of the cycle's functions
	align  uint64              // of every frame
	states []spirv.ID          // the block that each state starts at

	stack, state, top spirv.ID // a parameter, and the variables for the next state and the offset of its frame
	dispatch          spirv.ID // the block that goes to the next state
}

func (p *program) mergeCycle(cycle []*spirv.Function) {
	m := &machine{p: p, frames: map[spirv.ID]*frame{}, align: 8, states: []spirv.ID{doneState: p.NewID()}}
	for _, f := range cycle {
		m.frames[f.Def.Result] = &frame{function: f}
	}
	for _, f := range cycle {
		m.layOut(m.frames[f.Def.Result])
	}
	stackType := p.Pointer(spirv.StorageClassFunction, p.Int(8))
	run := p.AddFunction(p.Signature(p.Void(), stackType, p.Int(32)))
	p.SetName(run.Def.Result, p.Name(cycle[0].Def.Result))
	m.stack = run.Params[0].Result
	p.Define(run, func(b *spirv.Builder) {
		m.startLoop(b, run.Params[1].Result)
		for _, f := range cycle {
			m.addBody(b, m.frames[f.Def.Result])
		}
	})
	for _, f := range cycle {
		m.defineEntry(m.frames[f.Def.Result], run.Def.Result)
	}
	// Inlined, each call would have a stack of its own, and a runtime may keep one for every work-item of a group.
	for _, f := range append(cycle, run) {
		f.Def.Args[0] = spirv.DontInline
	}
}

func (m *machine) addState(block spirv.ID) uint64 {
	m.states = append(m.states, block)
	return uint64(len(m.states) - 1)
}

// startLoop emits the blocks that choose the next state.
func (m *machine) startLoop(b *spirv.Builder, firstState spirv.ID) {
	m.state = b.Variable(b.Int(32))
	m.top = b.Variable(b.Int(32))
	m.dispatch = b.NewID()
	m.goTo(b, firstState, b.Constant(32, 0))

	b.Label(m.dispatch)
	operands := []spirv.ID{b.Emit(spirv.OpLoad, b.Int(32), m.state), m.states[doneState]}
	for state := doneState + 1; state < len(m.states); state++ {
		operands = append(operands, spirv.ID(state), m.states[state])
	}
	b.Emit(spirv.OpSwitch, 0, operands...)

	b.Label(m.states[doneState])
	b.Emit(spirv.OpReturn, 0)
}

// goTo ends a block. The loop goes on in a state, with the frame at an offset.
func (m *machine) goTo(b *spirv.Builder, state, top spirv.ID) {
	b.Emit(spirv.OpStore, 0, m.state, state)
	b.Emit(spirv.OpStore, 0, m.top, top)
	b.Emit(spirv.OpBranch, 0, m.dispatch)
}

// defineEntry gives a function the body for callers outside the cycle.
func (m *machine) defineEntry(f *frame, run spirv.ID) {
	m.p.Define(f.function, func(b *spirv.Builder) {
		memory := b.Variable(b.Array(b.Int(64), StackSize/8))
		b.Decorate(memory, spirv.DecorationAlignment, uint32(m.align))
		stack := convert(b, memory, b.TypeOf(m.stack))
		f.fill(b, stack, b.Constant(32, doneState), b.Constant(32, 0), parameters(f.function))
		b.Call(run, stack, b.Constant(32, f.start))
		if t := f.function.Def.Type; b.Layout(t).Kind == spirv.Void {
			b.Emit(spirv.OpReturn, 0)
		} else {
			b.Emit(spirv.OpReturnValue, 0, load(b, stack, f.result, t))
		}
	})
}
