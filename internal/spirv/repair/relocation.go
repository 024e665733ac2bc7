package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Relocation tells the host to write an address into a variable after linking: the eight bytes at
// Variable+Offset must hold Target+Addend.
type Relocation struct {
	Variable string // a variable that this module exports
	Offset   uint64
	Target   string // a variable that this module imports
	Addend   int64
}

// Relocations are stored in the module as stamps, so that a native binary made from the module keeps them.
const (
	// RelocationStamp starts each such stamp.
	RelocationStamp  = "zeoffload.relocation "
	relocationFormat = RelocationStamp + "%q %d %q %d"
	maxRelocations   = 1 << 20
)

// Relocations returns the relocations that DetachInitialValues recorded in a module.
func Relocations(e *spirv.Editor) (all []Relocation) {
	for _, stamp := range e.Stamps() {
		if !strings.HasPrefix(stamp, RelocationStamp) {
			continue
		}
		for line := range strings.Lines(stamp) {
			var r Relocation
			if _, err := fmt.Sscanf(line, relocationFormat, &r.Variable, &r.Offset, &r.Target, &r.Addend); err != nil {
				spirv.Refuse("the relocation %q is damaged: %v", line, err)
			}
			all = append(all, r)
		}
	}
	return all
}

func stampRelocations(e *spirv.Editor, all []Relocation) {
	const stampSize = 64 << 10 // well within the limit of one instruction
	var stamp strings.Builder
	for i, r := range all {
		fmt.Fprintf(&stamp, relocationFormat+"\n", r.Variable, r.Offset, r.Target, r.Addend)
		if stamp.Len() >= stampSize || i == len(all)-1 {
			e.Stamp(stamp.String())
			stamp.Reset()
		}
	}
}

// DetachInitialValues removes the addresses of imports from variables' initial values, because Intel's driver
// relocates only code when it links modules. It returns the names of the variables that it changed. supplied
// reports whether another module defines an import.
//
//	int *p = &imported[2];    =>   int *p = 0;            and a Relocation for p
//	void (*f)() = imported;   =>   void (*f)() = thunk;   where thunk calls imported
//
// The host must apply the relocations before any device code runs, so the program never sees the zeros. For
// that, a variable with a Relocation is exported and is no longer constant. A thunk replaces every address of
// its function in the module, so those addresses still compare equal.
func DetachInitialValues(e *spirv.Editor, supplied func(name string) bool) (changed []string) {
	d := detacher{e: e, supplied: supplied, foreign: map[spirv.ID]bool{}, thunks: map[spirv.ID]spirv.ID{}}
	var holders []*spirv.Inst
	for _, v := range e.Variables {
		if v.Op == spirv.OpVariable && v.ID(1) != 0 && d.isForeign(v.ID(1)) {
			holders = append(holders, v)
		}
	}
	var all []Relocation
	for _, v := range holders {
		changed = append(changed, e.Name(v.Result))
		d.found = nil
		v.Args[1] = uint32(d.detach(v.ID(1), e.Layout(e.Layout(v.Type).Pointee), 0))
		if len(d.found) == 0 {
			continue
		}
		name, linkage := e.Linkage(v.Result)
		if linkage != spirv.Exported {
			name = fmt.Sprint("__zeoffload_relocated_", v.Result)
			e.SetLinkage(v.Result, name, spirv.Exported)
		}
		e.Undecorate(v.Result, spirv.DecorationConstant)
		for _, r := range d.found {
			r.Variable = name
			all = append(all, r)
		}
	}
	stampRelocations(e, all)
	d.useThunks()
	return changed
}

// detacher is the state of DetachInitialValues.
type detacher struct {
	e        *spirv.Editor
	supplied func(string) bool
	foreign  map[spirv.ID]bool     // whether a constant depends on the address of a supplied import
	thunks   map[spirv.ID]spirv.ID // by the function that each calls
	found    []Relocation          // in the current variable
	visits   int
}

// isForeign reports whether a constant depends on the address of an import that another module supplies.
func (d *detacher) isForeign(id spirv.ID) bool {
	foreign, known := d.foreign[id]
	if known {
		return foreign
	}
	d.foreign[id] = false // in case it contains itself
	switch in := d.e.Defined(id); in.Op {
	case spirv.OpVariable, spirv.OpFunction:
		name, linkage := d.e.Linkage(id)
		foreign = linkage == spirv.Imported && d.e.Decoration(id, spirv.DecorationBuiltIn) == nil && d.supplied(name)
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite, spirv.OpSpecConstantOp, spirv.OpConstantFunctionPointerINTEL:
		for operand := range d.e.Operands(in) {
			if d.isForeign(spirv.ID(*operand)) {
				foreign = true
			}
		}
	}
	d.foreign[id] = foreign
	return foreign
}

// detach returns a copy of a constant in which the addresses of imported variables are zero, and records a
// Relocation for each. The constant has type t, and lies at the given offset in its variable.
func (d *detacher) detach(id spirv.ID, t *spirv.Type, offset uint64) spirv.ID {
	if !d.isForeign(id) {
		return id
	}
	d.visits++
	if d.visits > maxRelocations {
		spirv.Refuse("its initial values hold over %d addresses in other modules", maxRelocations)
	}
	in := d.e.Defined(id)
	if in.Op == spirv.OpConstantComposite || in.Op == spirv.OpSpecConstantComposite {
		if uint64(len(in.Args)) != t.Len {
			spirv.Refuse("constant %%%d has %d members, but its type has %d", id, len(in.Args), t.Len)
		}
		members := make([]spirv.ID, len(in.Args))
		for i := range members {
			member := t.Member(uint64(i))
			members[i] = d.detach(in.ID(i), member.Type, offset+member.Offset)
		}
		return d.e.AddGlobal(in.Op, in.Type, members...)
	}
	target, addend := d.address(id)
	if target.Op == spirv.OpFunction {
		return d.withThunk(id, target.Result)
	}
	if t.Size != 8 {
		spirv.Refuse("an initial value holds the address of %q, which is in another module, in %d bytes", d.e.Name(target.Result), t.Size)
	}
	name, _ := d.e.Linkage(target.Result)
	d.found = append(d.found, Relocation{Offset: offset, Target: name, Addend: addend})
	return d.e.Null(in.Type)
}

// address evaluates a foreign constant as an import plus a byte offset.
func (d *detacher) address(id spirv.ID) (target *spirv.Inst, addend int64) {
	const maxSteps = 1024
	for range maxSteps {
		in := d.e.Defined(id)
		switch in.Op {
		case spirv.OpVariable, spirv.OpFunction:
			return in, addend
		case spirv.OpConstantFunctionPointerINTEL:
			return d.e.Defined(in.ID(0)), addend
		}
		id = in.ID(1)
		switch op := spirv.Op(in.Word(0)); {
		case in.Op != spirv.OpSpecConstantOp || d.e.Layout(in.Type).Size != 8:
			refuseAddress(in)
		case d.e.CountsBytes(in):
			addend += d.literal(in.ID(3))
		case op == spirv.OpPtrAccessChain || op == spirv.OpInBoundsPtrAccessChain:
			t := d.pointee(id)
			addend += d.literal(in.ID(2))*int64(t.Size) + d.offsetIn(t, in.Args[3:])
		case op == spirv.OpAccessChain || op == spirv.OpInBoundsAccessChain:
			addend += d.offsetIn(d.pointee(id), in.Args[2:])
		case op == spirv.OpIAdd && !d.isForeign(id):
			addend += d.literal(id)
			id = in.ID(2)
		case op == spirv.OpIAdd:
			addend += d.literal(in.ID(2))
		case op == spirv.OpISub:
			addend -= d.literal(in.ID(2))
		case !slices.Contains(casts, op):
			refuseAddress(in)
		}
	}
	refuseAddress(d.e.Defined(id))
	return nil, 0
}

var casts = []spirv.Op{spirv.OpBitcast, spirv.OpPtrCastToGeneric, spirv.OpGenericCastToPtr, spirv.OpConvertPtrToU, spirv.OpConvertUToPtr}

func refuseAddress(in *spirv.Inst) {
	spirv.Refuse("%v at byte %d: an initial value depends on an address in another module, and is not that address plus a fixed offset; "+
		"link the two with zeoffload link", in.Op, in.Offset)
}

func (d *detacher) pointee(pointer spirv.ID) *spirv.Type {
	return d.e.Layout(d.e.Layout(d.e.TypeOf(pointer)).Pointee)
}

// literal returns the signed value of an integer constant. It refuses a specialisation constant, whose value
// may change.
func (d *detacher) literal(id spirv.ID) int64 {
	in := d.e.Defined(id)
	value, known := d.e.Literal(id)
	if !known || in.Op != spirv.OpConstant && in.Op != spirv.OpConstantNull {
		refuseAddress(in)
	}
	unused := 64 - min(d.e.Layout(in.Type).Bits, 64)
	return int64(value<<unused) >> unused
}

// offsetIn returns the byte offset that a list of indexes selects in type t.
func (d *detacher) offsetIn(t *spirv.Type, indexes []uint32) (offset int64) {
	for _, id := range indexes {
		i := d.literal(spirv.ID(id))
		if t.Elem == nil && uint64(i) >= t.Len {
			spirv.Refuse("an initial value indexes %v with %d", t.Def.Op, i)
		}
		member := t.Member(uint64(i)) // unsigned wraparound gives the right offset for a negative index
		offset += int64(member.Offset)
		t = member.Type
	}
	return offset
}

// withThunk creates the thunk for an imported function that a constant refers to, and returns the id to use for
// the constant. useThunks later redirects the references.
func (d *detacher) withThunk(id, function spirv.ID) spirv.ID {
	if d.thunks[function] == 0 {
		d.thunks[function] = addThunk(d.e, d.e.Function(function))
	}
	if id == function { // LLVM may use a function as its own address
		return d.thunks[function]
	}
	return id
}

// useThunks replaces every address of a thunked function by its thunk's, so that the addresses still compare
// equal.
func (d *detacher) useThunks() {
	if len(d.thunks) == 0 {
		return
	}
	for _, in := range d.e.Globals {
		if in.Op != spirv.OpConstantFunctionPointerINTEL && in.Op != spirv.OpSpecConstantOp {
			continue
		}
		for operand := range d.e.Operands(in) {
			if thunk := d.thunks[spirv.ID(*operand)]; thunk != 0 {
				*operand = uint32(thunk)
			}
		}
	}
	d.e.TypesChanged()
}

// addThunk adds a function that forwards its arguments to callee.
func addThunk(e *spirv.Editor, callee *spirv.Function) spirv.ID {
	thunk := e.AddFunction(callee.Def.ID(1))
	e.SetName(thunk.Def.Result, "__thunk_"+e.Name(callee.Def.Result))
	if len(thunk.Params) != len(callee.Params) {
		spirv.Refuse("%q has other parameters than its type", e.Name(callee.Def.Result))
	}
	var args []spirv.ID
	for i, param := range thunk.Params {
		e.CopyDecorations(param.Result, callee.Params[i].Result)
		args = append(args, param.Result)
	}
	e.Define(thunk, func(b *spirv.Builder) {
		result := b.Call(callee.Def.Result, args...)
		if b.Defined(callee.Def.Type).Op == spirv.OpTypeVoid {
			b.Emit(spirv.OpReturn, 0)
		} else {
			b.Emit(spirv.OpReturnValue, 0, result)
		}
	})
	return thunk.Def.Result
}
