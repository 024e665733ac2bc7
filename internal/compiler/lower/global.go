package lower

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// alignment returns that of the variable or parameter id, which holds a t.
func (m *module) alignment(id spirv.ID, t *spirv.Type) uint64 {
	const maxAlign = 1 << 16
	align := t.Align
	if in := m.src.Decoration(id, spirv.DecorationAlignment); in != nil {
		align = max(align, uint64(in.Word(2)))
	}
	if m.out.Checked && align < 16 { // so that a check of alignment doesn't depend on where a variable falls
		align = 16
	}
	if align > maxAlign || bits.OnesCount64(align) != 1 {
		refuse("alignment %d is not a power of two up to %d", align, maxAlign)
	}
	return align
}

// variableAddress returns the address of a variable at module scope.
func (m *module) variableAddress(in *spirv.Inst) *ir.Value {
	if address := m.addresses[in.Result]; address != nil {
		return address
	}
	t := m.pointeeOf(in.Result)
	var address *ir.Value
	switch name, linkage := m.src.Linkage(in.Result); {
	case spirv.StorageClass(in.Args[0]) == spirv.StorageClassWorkgroup:
		address = m.localVariable(in, t)
	case linkage == spirv.Imported:
		if from, export := m.bound(in.Result); from != nil {
			return from.variableAddress(from.src.Def(export))
		}
		size, known := importedVariables[name]
		if !known {
			m.noteUnresolved(in.Result)
		}
		address = m.newGlobal(size, 8, true)
	case m.index > 0:
		address = m.libraryVariable(in, t)
	default:
		// The host may write an export, even a constant one.
		constant := m.src.Decoration(in.Result, spirv.DecorationConstant) != nil || spirv.StorageClass(in.Args[0]) == spirv.StorageClassUniformConstant
		address = m.newGlobal(t.Size, m.alignment(in.Result, t), constant && linkage == spirv.Internal)
		address.Global.Constant = constant
		if in.ID(1) != 0 {
			m.pending = append(m.pending, func() {
				m.in = "variable " + m.readable(in.Result)
				m.at = in
				if failed := m.try(func() { m.initialise(address.Global, in.ID(1)) }); failed != nil {
					m.failures.globals[address.Global] = failed
				}
			})
		}
	}
	if g := address.Global; g.Name == "" {
		g.Name = m.readable(in.Result)
	}
	m.addresses[in.Result] = address
	return address
}

func (m *module) newGlobal(size, align uint64, readOnly bool) *ir.Value {
	if m.dataSize+size+align > m.target.MaxDataSize {
		refuse("the image's variables are over {device}'s limit of %d bytes", m.target.MaxDataSize)
	}
	m.dataSize += size + align
	g := &ir.Global{ID: len(m.out.Globals), Size: size, Align: align, Constant: readOnly, ReadOnly: readOnly}
	m.out.Globals = append(m.out.Globals, g)
	return &ir.Value{Op: ir.GlobalAddr, Type: ir.Ptr, Global: g}
}

func (m *module) localVariable(in *spirv.Inst, t *spirv.Type) *ir.Value {
	if init := in.ID(1); init != 0 && m.def(init).Op != spirv.OpUndef {
		var value ir.Global
		value.Size = t.Size
		m.initialise(&value, init)
		if len(value.Chunks) > 0 {
			refuse("work-group variable %s has an initial value other than zero", m.readable(in.Result))
		}
		m.out.ZeroLocal = true
	}
	return m.reserveLocal(t.Size, m.alignment(in.Result, t))
}

func (m *module) reserveLocal(size, align uint64) *ir.Value {
	if spirv.AlignUp(m.out.LocalSize, align)+size+m.out.RedZone() > m.target.MaxLocalSize {
		refuse("the image's work-group variables are over {device}'s limit of %d bytes", m.target.MaxLocalSize)
	}
	return m.out.ReserveLocal(size, align)
}

// initialise gives g the value of a constant.
func (m *module) initialise(g *ir.Global, id spirv.ID) {
	scratch := &ir.Func{}
	scratch.NewBlock()
	m.newFunction(scratch).writeConstant(g, 0, g.Size, id)
}

// writeConstant walks composites itself, as they may be far larger than a value can be.
func (f *function) writeConstant(g *ir.Global, offset, room uint64, id spirv.ID) {
	switch in := f.def(id); in.Op {
	case spirv.OpConstantNull, spirv.OpUndef:
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		t := f.typeNamed(in.Type)
		if !isComposite(t) || uint64(len(in.Args)) != t.Len || t.Size > room {
			refuse("%v %%%d doesn't fit its type", in.Op, id)
		}
		const maxDepth = 256
		f.depth++
		if f.depth > maxDepth {
			refuse("constant %%%d contains itself", id)
		}
		for i := range t.Len {
			if member := t.Member(i); member.Type.Size > 0 {
				f.writeConstant(g, offset+member.Offset, member.Type.Size, in.ID(int(i)))
			}
		}
		f.depth--
	default:
		values := f.value(id)
		layout := []scalar{{ir.Ptr, 0}}
		if in.Op != spirv.OpFunction {
			layout = scalarsOf(f.typeNamed(in.Type))
		}
		for i, s := range layout {
			if s.offset+s.t.Size() > room {
				refuse("%v %%%d doesn't fit its place", in.Op, id)
			}
			writeScalar(g, offset+s.offset, values[i])
		}
	}
}

func writeScalar(g *ir.Global, offset uint64, v *ir.Value) {
	switch {
	case v.Op == ir.GlobalAddr || v.Op == ir.FuncAddr:
		g.Chunks = append(g.Chunks, ir.Chunk{Offset: offset, Address: v})
		return
	case v.Op != ir.Const:
		refuse("{device} can't compute its initial value before the program runs")
	case v.Imm == 0:
		return
	}
	// Join the previous bytes across a short run of zeros.
	const maxGap = 64
	last := len(g.Chunks) - 1
	if last < 0 || g.Chunks[last].Address != nil || offset > g.Chunks[last].Offset+uint64(len(g.Chunks[last].Bytes))+maxGap {
		g.Chunks = append(g.Chunks, ir.Chunk{Offset: offset})
		last++
	}
	c := &g.Chunks[last]
	c.Bytes = append(c.Bytes, make([]byte, offset-c.Offset-uint64(len(c.Bytes)))...)
	c.Bytes = binary.LittleEndian.AppendUint64(c.Bytes, v.Imm)[:offset-c.Offset+v.Type.Size()]
}
