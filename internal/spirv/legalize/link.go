package legalize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Linking copies the runtime and every unit into one module, and makes each use of an import a use of its definition:
//
//	import note(int); … note(1)    becomes    note(int) { … } … note(1)
//
// Only code is copied. A library's variables keep their places in its own segment, so all its dependants share them.

// module is a unit once it is in the program. Its ids are the program's.
type module struct {
	layout
	face     *spirv.Interface      // with the unit's own ids
	ids      map[spirv.ID]spirv.ID // the program's, by the unit's own
	exports  []spirv.ID            // the variables of its Interface
	exported map[string]spirv.ID   // its variables and functions
}

// link returns the program, and its first unit.
func link(units []Unit, target Target) (*program, *module, error) {
	p, err := newProgram(target)
	if err != nil {
		return nil, nil, err
	}
	modules := make([]*module, len(units))
	for i, u := range units {
		modules[i], err = p.absorb(i, u.Code)
		if err != nil {
			return nil, nil, err
		}
	}
	p.Unstamp(func(string) bool { return true })
	p.wrapKernels(modules[0])
	p.tidy()
	p.Compact()
	p.bind(units, modules)
	return p, modules[0], nil
}

// absorb copies a unit into the program, and gives its variables and functions their places.
func (p *program) absorb(index int, code []byte) (*module, error) {
	parsed, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	face, err := parsed.Interface()
	if err != nil {
		return nil, err
	}
	e := parsed.Edit()
	if e.Requires(spirv.CapabilityUntypedPointersKHR) {
		spirv.Refuse("it has untyped pointers, which an OpenCL device takes only once zeoffload has repaired the image")
	}
	stripHints(e)
	checkInstructionSets(e)
	checkDefinitions(e)
	m := &module{face: face, exported: map[string]spirv.ID{}}
	m.ids = p.Absorb(e, nil)
	for _, v := range face.Variables {
		m.exports = append(m.exports, m.ids[v.ID])
	}
	for _, v := range e.Variables {
		if name, linkage := e.Linkage(v.Result); linkage == spirv.Exported {
			m.exported[name] = m.ids[v.Result]
		}
	}
	for _, f := range face.Functions {
		m.exported[f.Name] = m.ids[f.ID]
	}
	m.layout = p.layOut(Buffer(index), p.strings, e, func(id spirv.ID) spirv.ID { return m.ids[id] })
	return m, nil
}

// bind resolves the imports. One that nothing supplies stays as it is.
func (p *program) bind(units []Unit, modules []*module) {
	definitions := map[spirv.ID]spirv.ID{}
	for i, m := range modules {
		for _, s := range m.face.Imports {
			id := m.ids[s.ID]
			if p.Def(id) == nil { // nothing uses it
				continue
			}
			if exporter, bound := units[i].Exporters[s.Name]; bound {
				definitions[id] = p.export(modules[exporter], s.Name, id)
			}
		}
	}
	p.mergeBuiltins(definitions)
	p.redirect(definitions)
	p.supplyRuntime()
	p.supplyInstructions()
}

// export returns what a module exports for an import.
func (p *program) export(m *module, name string, imported spirv.ID) spirv.ID {
	id := m.exported[name]
	if id == 0 {
		spirv.Refuse("%s is not exported by the module that is to supply it", p.spell(imported))
	}
	if (p.Function(id) == nil) != (p.Function(imported) == nil) {
		spirv.Refuse("%s is a function in one module and a variable in another", p.spell(imported))
	}
	return id
}

// mergeBuiltins keeps one of the declarations that several units have of a built-in variable or function.
func (p *program) mergeBuiltins(definitions map[spirv.ID]spirv.ID) {
	type key struct {
		name    string
		builtin uint32
		t       spirv.ID
	}
	first := map[key]spirv.ID{}
	merge := func(k key, id spirv.ID) {
		if first[k] == 0 {
			first[k] = id
		} else {
			definitions[id] = first[k]
		}
	}
	for _, v := range p.Variables {
		if builtin := p.Decoration(v.Result, spirv.DecorationBuiltIn); builtin != nil {
			merge(key{builtin: builtin.Word(2), t: v.Type}, v.Result)
		}
	}
	for _, f := range p.Functions {
		if id := f.Def.Result; len(f.Blocks) == 0 && definitions[id] == 0 && openCLBuiltin.MatchString(p.Name(id)) {
			merge(key{name: p.Name(id)}, id)
		}
	}
}

// redirect makes the uses of imports uses of their definitions. Their types may differ; insertCasts sees to that for calls.
func (p *program) redirect(definitions map[spirv.ID]spirv.ID) {
	replaced := map[spirv.ID]spirv.ID{}
	for _, in := range slices.Clone(p.Variables) {
		definition := definitions[in.Result]
		switch {
		case definition == 0:
		case p.TypeOf(definition) == in.Type:
			replaced[in.Result] = definition
		default: // the address keeps the type that the importer gave it
			replaced[in.Result] = p.AddGlobal(spirv.OpSpecConstantOp, in.Type, spirv.ID(spirv.OpBitcast), definition)
		}
	}
	for _, f := range p.Functions {
		if id := f.Def.Result; definitions[id] != 0 {
			replaced[id] = definitions[id]
		}
	}
	p.Replace(replaced)
}
