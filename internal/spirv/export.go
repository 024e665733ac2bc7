package spirv

import (
	"encoding/binary"
	"slices"
	"strings"
)

// ExportHidden returns the module with its named functions exported, or nil if
// it has none to export. Under OpenMP, clang hides every device function, and the
// name is all that is left of it. Those that C++ marks as local to their file, and
// the compiler's own, stay hidden.
func (m *Module) ExportHidden() []byte {
	var added []Inst
	taken := map[string]bool{}
	for _, entry := range m.entryPoints {
		taken[m.Name(entry.ID(1))] = true
	}
	for _, f := range m.Functions {
		name := m.Name(f.Def.Result)
		if _, linkage := m.Linkage(f.Def.Result); linkage != Internal || len(f.Blocks) == 0 || taken[name] || isLocalName(name) {
			continue
		}
		taken[name] = true
		args := []uint32{uint32(f.Def.Result), uint32(DecorationLinkageAttributes)}
		for word := range slices.Chunk(append([]byte(name), make([]byte, 4-len(name)%4)...), 4) {
			args = append(args, binary.LittleEndian.Uint32(word))
		}
		const export = 0
		added = append(added, Inst{Op: OpDecorate, Args: append(args, export)})
	}
	types := slices.IndexFunc(m.Insts, func(in Inst) bool { return in.Op >= OpTypeVoid && in.Op <= OpTypeForwardPointer })
	if len(added) == 0 || types < 0 {
		return nil
	}
	out := *m
	out.Insts = slices.Concat(m.Insts[:types], added, m.Insts[types:])
	if !slices.ContainsFunc(m.Insts, func(in Inst) bool { return in.Op == OpCapability && Capability(in.Args[0]) == CapabilityLinkage }) {
		out.Insts = slices.Insert(out.Insts, 0, Inst{Op: OpCapability, Args: []uint32{uint32(CapabilityLinkage)}})
	}
	return out.Bytes()
}

func isLocalName(name string) bool {
	const longest = 4*0xffff - 20 // that fits a decoration
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == "" || len(name) > longest || strings.Contains(name, "_GLOBAL__") || slices.ContainsFunc([]string{"__", "_ZL", "_ZZ", "spirv."}, hasPrefix)
}
