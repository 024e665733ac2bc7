package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// mergeAddressSpaces makes global pointers of those to constant memory and to code, since constants
// and functions now have their places in a segment. A pointer to a function becomes one to a byte.
func (p *program) mergeAddressSpaces() {
	byteType := p.Int(8)
	for _, in := range p.Globals {
		if in.Op != spirv.OpTypePointer {
			continue
		}
		class := spirv.StorageClass(in.Args[0])
		toFunction := p.Defined(in.ID(1)).Op == spirv.OpTypeFunction
		if toFunction {
			in.Args[1] = uint32(byteType)
		}
		isCode := class == spirv.StorageClassCodeSectionINTEL || toFunction && class == spirv.StorageClassFunction
		if isCode || class == spirv.StorageClassUniformConstant {
			in.Args[0] = uint32(spirv.StorageClassCrossWorkgroup)
		}
	}
	p.TypesChanged()
	p.Compact()
}

// segment returns the variable that stands for the start of a unit's segment.
func (p *program) segment(unit Buffer) spirv.ID {
	if p.Def(p.buffers[unit]) == nil {
		const class = spirv.StorageClassCrossWorkgroup
		p.buffers[unit] = p.AddGlobal(spirv.OpVariable, p.Pointer(class, p.Int(8)), spirv.ID(class))
	}
	return p.buffers[unit]
}

// computeAddresses has each function work out, at its start, the constants that depend on an address:
//
//	store(&table[2], 1)    becomes    table = (int *)(segment + 64); p = &table[2]; … store(p, 1)
//
// The first block dominates every use, and the segment's address doesn't change during a launch.
func (p *program) computeAddresses() {
	computed := map[spirv.ID]bool{}
	var isComputed func(id spirv.ID) bool
	isComputed = func(id spirv.ID) bool {
		result, known := computed[id]
		if known {
			return result
		}
		switch in := p.Defined(id); in.Op {
		case spirv.OpVariable:
			_, result = p.places[id]
		case spirv.OpSpecConstantOp, spirv.OpConstantFunctionPointerINTEL:
			result = true
		case spirv.OpConstantComposite:
			result = slices.ContainsFunc(idsOf(in.Args), isComputed)
		}
		computed[id] = result
		return result
	}
	for _, f := range p.Functions {
		p.computeIn(f, isComputed)
	}
}

func (p *program) computeIn(f *spirv.Function, isComputed func(spirv.ID) bool) {
	var uses []*uint32
	for in := range f.All {
		for operand := range p.Operands(in) {
			if isComputed(spirv.ID(*operand)) {
				uses = append(uses, operand)
			}
		}
	}
	if len(uses) == 0 {
		return
	}
	p.Prepend(f, func(b *spirv.Builder) {
		c := computation{p, b, isComputed, map[spirv.ID]spirv.ID{}}
		for _, operand := range uses { // the rewritten instructions share their operands with the old ones
			*operand = uint32(c.value(spirv.ID(*operand)))
		}
	})
}

// computation turns constants into instructions of one function.
type computation struct {
	p          *program
	b          *spirv.Builder
	isComputed func(spirv.ID) bool
	values     map[spirv.ID]spirv.ID
}

func (c computation) value(id spirv.ID) spirv.ID {
	if !c.isComputed(id) {
		return id
	}
	if c.values[id] == 0 {
		c.values[id] = c.compute(c.b.Defined(id))
	}
	return c.values[id]
}

func (c computation) compute(constant *spirv.Inst) spirv.ID {
	b := c.b
	bytePointer := b.Pointer(spirv.StorageClassCrossWorkgroup, b.Int(8))
	address := func(at place) spirv.ID {
		return convert(b, b.Emit(spirv.OpPtrAccessChain, bytePointer, c.p.segment(at.segment), b.Constant(64, at.offset)), constant.Type)
	}
	in := *constant
	switch {
	case in.Op == spirv.OpVariable:
		return address(c.p.places[in.Result])
	case in.Op == spirv.OpConstantFunctionPointerINTEL:
		return address(c.p.places[in.ID(0)])
	case in.Op == spirv.OpConstantComposite:
		in.Op = spirv.OpCompositeConstruct
	case b.CountsBytes(constant):
		return b.Emit(spirv.OpPtrAccessChain, in.Type, convert(b, c.value(in.ID(1)), in.Type), in.ID(3))
	default:
		in = *operationOf(constant)
	}
	in.Result = b.NewID()
	in.Args = slices.Clone(in.Args)
	for operand := range b.Operands(&in) {
		*operand = uint32(c.value(spirv.ID(*operand)))
	}
	b.Add(in)
	return in.Result
}

// hoistVariables puts each function's variables at its start, as SPIR-V requires, and makes stores of their initial values.
func (p *program) hoistVariables() {
	for _, f := range p.Functions {
		var variables []spirv.Inst
		p.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			if in.Op != spirv.OpVariable {
				b.Add(in)
				return
			}
			if len(in.Args) > 1 {
				b.Emit(spirv.OpStore, 0, in.Result, in.ID(1))
			}
			in.Args = in.Args[:1]
			variables = append(variables, in)
		})
		if len(variables) > 0 {
			f.Blocks[0].Insts = slices.Concat(variables, f.Blocks[0].Insts)
		}
	}
}
