package spirv

import (
	"cmp"
	"fmt"
)

// Interface lists what the host and other modules can see of a module. Each list is in the module's order.
type Interface struct {
	Kernels   []Kernel
	Variables []Variable // those that are exported, or that have a HostName
	Functions []Symbol   // the exported ones
	Imports   []Symbol
}

// Symbol is a linkage name.
type Symbol struct {
	Name string
	ID   ID
}

// Kernel is an entry point.
type Kernel struct {
	Symbol
	Params       []Param
	GroupSize    [3]uint32 // the size that it requires, or zeros
	SubgroupSize uint32    // the size that it requires, or zero
	// Attributes are those of its source, as OpenCL C spells them, such as "work_group_size_hint(8,1,1)".
	Attributes []string
}

// Param is a kernel's parameter as the host passes it.
type Param struct {
	Name, Spelling string
	Declared       string // the type as the source spells it, or "" if the module doesn't record that
	Type           *Type  // for a structure passed by value, the structure's type, unless the pointer is untyped
}

// Local reports whether the parameter points to work-group memory, of which
// the host gives only the size.
func (p Param) Local() bool {
	return p.Type.Kind == Pointer && p.Type.Storage == StorageClassWorkgroup
}

// Variable is an exported variable.
type Variable struct {
	Symbol
	Spelling string
	Size     uint64
	HostName string // its other name for the host, as SYCL's device_global has; or ""
}

// Interface lists the module's kernels, exports and imports.
func (m *Module) Interface() (*Interface, error) {
	var face Interface
	isKernel := map[ID]bool{}
	declared := m.declaredTypes()
	for _, in := range m.entryPoints {
		k, err := m.kernel(in)
		if err != nil {
			return nil, err
		}
		k.declare(declared[k.Name])
		face.Kernels = append(face.Kernels, k)
		isKernel[k.ID] = true
	}
	for _, in := range m.Variables {
		name, linkage := m.Linkage(in.Result)
		hostName := m.hostName(in.Result)
		switch {
		case linkage == Imported && m.Decoration(in.Result, DecorationBuiltIn) == nil:
			face.Imports = append(face.Imports, Symbol{name, in.Result})
		case (linkage == Exported || hostName != "") && StorageClass(in.Args[0]) != StorageClassWorkgroup:
			t, err := m.Contents(in)
			if err != nil {
				return nil, err
			}
			face.Variables = append(face.Variables, Variable{Symbol{cmp.Or(name, hostName), in.Result}, m.spell(t, 0), t.Size, hostName})
		}
	}
	for _, f := range m.Functions {
		id := f.Def.Result
		switch name, linkage := m.Linkage(id); {
		case len(f.Blocks) == 0:
			face.Imports = append(face.Imports, Symbol{m.Name(id), id})
		case linkage == Exported && !isKernel[id]:
			face.Functions = append(face.Functions, Symbol{name, id})
		}
	}
	return &face, nil
}

// hostName reads a variable's HostAccessINTEL decoration, which DPC++ gives the number that it had in a draft.
func (m *Module) hostName(variable ID) string {
	const draftHostAccess Decoration = 6147
	in := cmp.Or(m.Decoration(variable, DecorationHostAccessINTEL), m.Decoration(variable, draftHostAccess))
	if in == nil || len(in.Args) < 4 {
		return ""
	}
	name, _ := in.Text(3)
	return name
}

// vectorHint spells the operand of the execution mode VecTypeHint.
func vectorHint(operand uint32) string {
	elements := []string{"char", "short", "int", "long", "half", "float", "double"}
	element, length := int(operand&0xffff), operand>>16
	switch {
	case element >= len(elements):
		return fmt.Sprint(operand)
	case length > 1:
		return fmt.Sprint(elements[element], length)
	}
	return elements[element]
}

func (m *Module) kernel(entry *Inst) (Kernel, error) {
	name, _ := entry.Text(2)
	k := Kernel{Symbol: Symbol{name, entry.ID(1)}}
	for _, in := range m.entity(k.ID).notes {
		if in.Op != OpExecutionMode && in.Op != OpExecutionModeId {
			continue
		}
		switch ExecutionMode(in.Args[1]) {
		case ExecutionModeLocalSize:
			k.GroupSize = [3]uint32{in.Word(2), in.Word(3), in.Word(4)}
		case ExecutionModeLocalSizeId:
			for d := range k.GroupSize {
				size, _ := m.Literal(in.ID(2 + d))
				k.GroupSize[d] = uint32(size)
			}
		case ExecutionModeSubgroupSize:
			k.SubgroupSize = in.Word(2)
			k.Attributes = append(k.Attributes, fmt.Sprintf("intel_reqd_sub_group_size(%d)", k.SubgroupSize))
		case ExecutionModeLocalSizeHint:
			k.Attributes = append(k.Attributes, fmt.Sprintf("work_group_size_hint(%d,%d,%d)", in.Word(2), in.Word(3), in.Word(4)))
		case ExecutionModeVecTypeHint:
			k.Attributes = append(k.Attributes, "vec_type_hint("+vectorHint(in.Word(2))+")")
		}
	}
	if size := k.GroupSize; size != [3]uint32{} {
		k.Attributes = append(k.Attributes, fmt.Sprintf("reqd_work_group_size(%d,%d,%d)", size[0], size[1], size[2]))
	}
	for _, in := range m.Function(k.ID).Params {
		t, err := m.Type(in.Type)
		if err == nil && m.ByValue(in.Result) && t.Def.Op != OpTypeUntypedPointerKHR {
			t, err = m.Pointee(in.Type)
		}
		if err != nil {
			return k, err
		}
		k.Params = append(k.Params, Param{Name: m.Name(in.Result), Spelling: m.spell(t, 0), Type: t})
	}
	return k, nil
}
