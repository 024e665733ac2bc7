package openmp

// A scheduled kernel's threads are coroutines. With the regions inlined, the kernel is one function in which
// each wait ends a block, and the code after it starts another:
//
//	A; wait(BARRIER); B        =>       point = first_point()
//	                               top: switch (point) { case 1: goto a; case 2: goto b; default: goto end }
//	                               a:   A; suspend(BARRIER, 2); goto end
//	                               b:   B; suspend(FINISHED, 0); goto end
//	                               end: if (end_round()) return        // the kernel's only barrier
//	                                    point = next_point(); goto top
//
// Every work-item passes that barrier once in each round, wherever its thread stands, so the kernel is sound on
// any device. A worker enters a parallel region by being given the resume point at which that region starts.
// internal/devicelib/openmp/scheduler.cpp decides who runs in each round.

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// coroutine is a writer's record of a scheduled kernel.
type coroutine struct {
	endOfRound   spirv.ID
	resumePoints []spirv.ID // the label of point i+1
}

// schedule writes the loop of rounds, around the code that body writes.
func (w *writer) schedule(body func()) {
	b := w.b
	point := b.Variable(w.Int(32))
	top, start, next, done := w.NewID(), w.NewID(), w.NewID(), w.NewID()
	w.endOfRound = w.NewID()
	w.resumePoints = []spirv.ID{start}
	b.Emit(spirv.OpStore, 0, point, w.callRuntime("first_point"))
	b.Emit(spirv.OpBranch, 0, top)

	b.Label(start)
	body()
	w.callRuntime("suspend", w.Constant(32, waitFinished), w.Constant(32, 0))
	b.Emit(spirv.OpBranch, 0, w.endOfRound)

	b.Label(top)
	w.switchTo(b.Emit(spirv.OpLoad, w.Int(32), point), w.endOfRound, w.resumePoints)

	b.Label(w.endOfRound)
	b.Emit(spirv.OpBranchConditional, 0, w.isTrue(w.callRuntime("end_round")), done, next)
	b.Label(next)
	b.Emit(spirv.OpStore, 0, point, w.callRuntime("next_point"))
	b.Emit(spirv.OpBranch, 0, top)
	b.Label(done)
	b.Emit(spirv.OpReturn, 0)
}

// suspend ends the thread's part in this round. The code that follows is a new resume point.
func (w *writer) suspend(why spirv.ID) {
	resume := w.NewID()
	w.resumePoints = append(w.resumePoints, resume)
	w.callRuntime("suspend", why, w.Constant(32, uint64(len(w.resumePoints))))
	w.b.Emit(spirv.OpBranch, 0, w.endOfRound)
	w.b.Label(resume)
}

// shareVariables moves to work-group memory each variable of the serial code whose address may reach a region.
// Only the initial thread runs that code, so the team needs just one of each.
func (w *writer) shareVariables(f *spirv.Function) {
	escaping := w.escaping(f)
	moved := map[spirv.ID]spirv.ID{}
	for _, variable := range w.serialVariables {
		if !escaping[variable] {
			continue
		}
		shared := w.addWorkgroupVariable(w.Layout(w.TypeOf(variable)).Pointee)
		w.CopyDecorations(shared, variable)
		if name := w.Name(variable); name != "" {
			w.SetName(shared, name)
		}
		moved[variable] = shared
	}
	// Each has one use: the cast that makes its address generic.
	w.substitute(f, moved)
	w.removeUnused(f)
}

// repairDominance keeps in a variable each value that is used after a resume point. Its definition no longer
// dominates that use, although the thread has always passed it in an earlier round.
func (x *expander) repairDominance(f *spirv.Function) {
	x.hoistAddresses(f)
	x.orderBlocks(f)
	tree, places := x.graphOf(f).dominators(0), placesOf(f)
	definedIn := map[spirv.ID]spirv.ID{}
	for _, block := range f.Blocks {
		for _, in := range block.Insts {
			if in.Result != 0 {
				definedIn[in.Result] = block.Label
			}
		}
	}
	// isStranded is about a use at the end of a block.
	isStranded := func(value, block spirv.ID) bool {
		definition, isLocal := definedIn[value]
		return isLocal && !tree.dominates(places[definition], places[block])
	}
	spilled := map[spirv.ID]bool{}
	// A phi uses its value at the end of the predecessor, so that is where the value has to be reloaded.
	phiUses := map[spirv.ID][]*uint32{}
	for _, block := range f.Blocks {
		for i := range block.Insts {
			in := &block.Insts[i]
			if in.Op != spirv.OpPhi {
				for operand := range x.Operands(in) {
					if value := spirv.ID(*operand); isStranded(value, block.Label) {
						spilled[value] = true
					}
				}
				continue
			}
			for at := 0; at+1 < len(in.Args); at += 2 {
				if value, from := in.ID(at), in.ID(at+1); isStranded(value, from) {
					spilled[value] = true
					phiUses[from] = append(phiUses[from], &in.Args[at])
				}
			}
		}
	}

	blocks := f.Blocks
	x.Define(f, func(b *spirv.Builder) {
		slots := map[spirv.ID]spirv.ID{}
		slot := func(value spirv.ID) spirv.ID {
			if slots[value] == 0 {
				slots[value] = b.Variable(x.TypeOf(value))
			}
			return slots[value]
		}
		reload := func(operand *uint32) {
			value := spirv.ID(*operand)
			*operand = uint32(b.Emit(spirv.OpLoad, x.TypeOf(value), slot(value)))
		}
		// Variables must be in the first block, which Define has started.
		for _, in := range blocks[0].Insts {
			if in.Op == spirv.OpVariable {
				b.Add(in)
			}
		}
		b.Emit(spirv.OpBranch, 0, blocks[0].Label)
		for _, block := range blocks {
			b.Label(block.Label)
			var unsaved []spirv.ID // results that wait for the end of the block's phis
			for i, in := range block.Insts {
				if in.Op == spirv.OpVariable {
					continue
				}
				if in.Op != spirv.OpPhi && !isLine(in.Op) {
					for _, value := range unsaved {
						b.Emit(spirv.OpStore, 0, slot(value), value)
					}
					unsaved = nil
					// They are listed first, as the layout of a switch depends on its selector.
					for _, operand := range slices.Collect(x.Operands(&in)) {
						if isStranded(spirv.ID(*operand), block.Label) {
							reload(operand)
						}
					}
				}
				if i == len(block.Insts)-1 {
					for _, operand := range phiUses[block.Label] {
						reload(operand)
					}
				}
				b.Add(in)
				if spilled[in.Result] {
					unsaved = append(unsaved, in.Result)
				}
			}
		}
	})
}

// hoistAddresses moves the computing of constant addresses to the entry block. If a variable's
// address had to be kept in another variable, the driver could not keep the first in registers.
func (x *expander) hoistAddresses(f *spirv.Function) {
	entry := &f.Blocks[0]
	isElsewhere := map[spirv.ID]bool{}
	for _, block := range f.Blocks[1:] {
		for _, in := range block.Insts {
			isElsewhere[in.Result] = true
		}
	}
	var hoisted []spirv.Inst
	for i := range f.Blocks[1:] {
		block := &f.Blocks[i+1]
		var kept []spirv.Inst
		for _, in := range block.Insts {
			isConstant := isCast(in.Op) || isAccessChain(in.Op)
			for operand := range x.Operands(&in) {
				isConstant = isConstant && !isElsewhere[spirv.ID(*operand)]
			}
			if isConstant {
				hoisted = append(hoisted, in)
				isElsewhere[in.Result] = false
			} else {
				kept = append(kept, in)
			}
		}
		block.Insts = kept
	}
	entry.Insts = slices.Insert(entry.Insts, len(entry.Insts)-1, hoisted...)
}
