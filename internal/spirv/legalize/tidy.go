package legalize

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// stripHints removes what doesn't change a module's meaning, and what runtimes often stumble on:
// debug information, lifetimes, and hints for the optimiser.
func stripHints(e *spirv.Editor) {
	isHint := func(in *spirv.Inst) bool {
		switch in.Op {
		case spirv.OpLine, spirv.OpNoLine, spirv.OpNop, spirv.OpLifetimeStart, spirv.OpLifetimeStop, spirv.OpAssumeTrueKHR,
			spirv.OpLoopMerge, spirv.OpSelectionMerge, spirv.OpLoopControlINTEL,
			spirv.OpAliasDomainDeclINTEL, spirv.OpAliasScopeDeclINTEL, spirv.OpAliasScopeListDeclINTEL:
			return true
		case spirv.OpExtInst, spirv.OpExtInstWithForwardRefsKHR:
			set, _ := e.Defined(in.ID(0)).Text(0)
			return strings.HasPrefix(set, "NonSemantic.") || strings.Contains(set, "DebugInfo") || set == "SPIRV.debug"
		}
		return false
	}
	e.Globals = slices.DeleteFunc(e.Globals, isHint)
	for _, f := range e.Functions {
		const inlining = 0x1 | 0x2 // the other bits are promises, which the rewrites would break
		f.Def.Args[0] &= inlining
		e.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			if !isHint(&in) {
				b.Add(withoutHints(in))
			}
		})
	}
	for in := range e.All {
		e.DropNotes(in.Result, func(note *spirv.Inst) bool { return !isMeaningful(note) })
	}
}

func withoutHints(in spirv.Inst) spirv.Inst {
	// cutAccess keeps only "volatile" and "aligned" of the memory operands that start at an index.
	cutAccess := func(at int) {
		const volatile, aligned = 0x1, 0x2
		if len(in.Args) <= at {
			return
		}
		in.Args[at] &= volatile | aligned
		length := at + 1
		if in.Args[at]&aligned != 0 {
			length++
		}
		in.Args = in.Args[:min(length, len(in.Args))]
	}
	switch in.Op {
	case spirv.OpExpectKHR, spirv.OpFreezeKHR:
		in.Op = spirv.OpCopyObject
		in.Args = in.Args[:1]
	case spirv.OpLoad:
		cutAccess(1)
	case spirv.OpStore:
		cutAccess(2)
	case spirv.OpCopyMemory: // a second operand would be for the source, which may be less aligned
		in.Args = in.Args[:2]
	case spirv.OpCopyMemorySized:
		in.Args = in.Args[:3]
	}
	return in
}

// isMeaningful reports whether a name, a decoration or an execution mode is to stay.
// A decoration that needs an extension, and is no mere hint, has a capability, which declareFeatures refuses.
func isMeaningful(note *spirv.Inst) bool {
	switch note.Op {
	case spirv.OpName, spirv.OpExecutionMode:
		return true
	case spirv.OpDecorate:
		return slices.Contains([]spirv.Decoration{
			spirv.DecorationCPacked, spirv.DecorationBuiltIn, spirv.DecorationRestrict, spirv.DecorationVolatile, spirv.DecorationConstant,
			spirv.DecorationSaturatedConversion, spirv.DecorationFuncParamAttr, spirv.DecorationFPRoundingMode,
			spirv.DecorationLinkageAttributes, spirv.DecorationAlignment, spirv.DecorationNoSignedWrap, spirv.DecorationNoUnsignedWrap,
		}, spirv.Decoration(note.Args[1]))
	}
	return false
}

// tidy gives one form to what compilers write in several, or write wrongly.
func (p *program) tidy() {
	for _, in := range p.Globals {
		p.tidyConstant(in)
	}
	p.TypesChanged()
	for in := range p.All {
		p.nameFunctionAddresses(in)
		if in.Op == spirv.OpPhi {
			dropRepeatedParents(in)
		}
	}
}

// tidyConstant makes plain constants of specialisation constants, whose values are final by now.
func (p *program) tidyConstant(in *spirv.Inst) {
	switch in.Op {
	case spirv.OpConstantNull: // LLVM may give it operands
		in.Args = nil
	case spirv.OpSpecConstant:
		in.Op = spirv.OpConstant
	case spirv.OpSpecConstantTrue:
		in.Op = spirv.OpConstantTrue
	case spirv.OpSpecConstantFalse:
		in.Op = spirv.OpConstantFalse
	case spirv.OpSpecConstantComposite:
		in.Op = spirv.OpConstantComposite
	case spirv.OpSpecConstantOp:
		if value, known := p.Literal(in.Result); known {
			in.Op, in.Args = literal(p.Layout(in.Type), value)
		}
	}
}

// literal returns the instruction for an integer or a Boolean.
func literal(t *spirv.Type, value uint64) (spirv.Op, []uint32) {
	switch {
	case t.Kind == spirv.Bool && value != 0:
		return spirv.OpConstantTrue, nil
	case t.Kind == spirv.Bool:
		return spirv.OpConstantFalse, nil
	case t.Bits > 32:
		return spirv.OpConstant, []uint32{uint32(value), uint32(value >> 32)}
	}
	return spirv.OpConstant, []uint32{uint32(value)}
}

// nameFunctionAddresses puts a constant where LLVM uses a function as its own address.
func (p *program) nameFunctionAddresses(in *spirv.Inst) {
	if in.Op == spirv.OpConstantFunctionPointerINTEL {
		return
	}
	for operand := range p.Operands(in) {
		isCallee := in.Op == spirv.OpFunctionCall && operand == &in.Args[0]
		if !isCallee && p.Function(spirv.ID(*operand)) != nil {
			*operand = uint32(p.FunctionPointer(spirv.ID(*operand)))
		}
	}
}

// dropRepeatedParents leaves a phi one entry for each block. The Khronos translator writes one for each case of a switch.
func dropRepeatedParents(phi *spirv.Inst) {
	var args []uint32
	seen := map[uint32]bool{}
	for pair := range slices.Chunk(phi.Args, 2) {
		if len(pair) == 2 && !seen[pair[1]] {
			seen[pair[1]] = true
			args = append(args, pair...)
		}
	}
	phi.Args = args
}
