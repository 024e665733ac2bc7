package legalize

import "github.com/zeoffload/zeoffload/internal/spirv"

// OpenCL's printf takes only literals for its format and for %s, lacks %lld and %*d, and prints when
// its runtime chooses. So the arguments go to the runtime's own function, which adds a record
// to the launch's report, and the host does the formatting:
//
//	printf(format, 7, text)    becomes    args[] = {{7, integer, 4 bytes}, {text, pointer, 8 bytes}};
//	                                      __zeoffload_printf(format, args, 2)

// The kinds of argument, as in runtime.cl.
const (
	integerArgument = iota
	floatArgument
	pointerArgument
)

func (p *program) lowerPrintf() {
	p.replaceEach(func(in *spirv.Inst) bool { return p.printfOperands(in) != nil }, func(b *spirv.Builder, _ *spirv.Function, in spirv.Inst) {
		operands := p.printfOperands(&in)
		var words []spirv.ID
		for _, arg := range operands[1:] {
			words = append(words, describeArgument(b, arg)...)
		}
		long := b.Int(64)
		args := b.Variable(b.Array(long, uint64(max(len(words), 1))))
		for i, word := range words {
			slot := b.Emit(spirv.OpAccessChain, b.Pointer(spirv.StorageClassFunction, long), args, b.Constant(32, uint64(i)))
			b.Emit(spirv.OpStore, 0, slot, word)
		}
		in.Op = spirv.OpFunctionCall
		in.Args = []uint32{uint32(p.runtime["__zeoffload_printf"]), uint32(operands[0]), uint32(args), uint32(b.Constant(32, uint64(len(words)/2)))}
		b.Add(in)
	})
}

// printfOperands returns the format and the arguments, or nil if the instruction is no printf.
func (p *program) printfOperands(in *spirv.Inst) []spirv.ID {
	switch {
	case in.Op == spirv.OpExtInst && in.Args[1] == spirv.Printf && len(in.Args) > 2: // checkInstructionSets allows only OpenCL.std
		return idsOf(in.Args[2:])
	case in.Op == spirv.OpFunctionCall && len(in.Args) > 1 && len(p.Function(in.ID(0)).Blocks) == 0 && p.Name(in.ID(0)) == "printf":
		return idsOf(in.Args[1:])
	}
	return nil
}

// describeArgument returns two words for each lane: its bits, and its kind, size and the number of lanes.
func describeArgument(b *spirv.Builder, arg spirv.ID) (words []spirv.ID) {
	t := b.Layout(b.TypeOf(arg))
	lanes := []spirv.ID{arg}
	if t.Kind == spirv.Vector {
		lanes = nil
		for i := range t.Len {
			lanes = append(lanes, b.Emit(spirv.OpCompositeExtract, t.Elem.Def.Result, arg, spirv.ID(i)))
		}
		t = t.Elem
	}
	for _, lane := range lanes {
		kind := uint64(integerArgument)
		switch t.Kind {
		case spirv.Int, spirv.Bool:
		case spirv.Float:
			kind = floatArgument
			lane = b.Emit(spirv.OpBitcast, b.Int(t.Bits), lane)
		case spirv.Pointer:
			kind = pointerArgument
			lane = convert(b, lane, b.Pointer(spirv.StorageClassGeneric, b.Int(8)))
		default:
			spirv.Refuse("printf is given an %v", t.Def.Op)
		}
		words = append(words, convert(b, lane, b.Int(64)), b.Constant(64, kind|t.Size<<8|uint64(len(lanes))<<16))
	}
	return words
}
