package spirv

// MaxSize is the size of the largest module, in bytes.
const MaxSize = 1 << 30

const (
	// The specification's universal limits.
	maxID      = 4_194_303
	maxNesting = 255

	maxNotes    = 1024    // on one id; far more than a valid module has
	maxTypeSize = 1 << 46 // keeps sums of sizes far from overflow
	maxTypeName = 200     // the most bytes of a structure's name that a type's spelling includes
)

// checkProportion refuses a module whose interface is far larger than the module itself. With decoration
// groups, or with entry points that share a function, n words can describe n² decorations or parameters.
// Listing the interface would then take quadratic time and memory.
func (m *Module) checkProportion() error {
	budget := 8*m.size + 1<<16
	// charge subtracts the cost of an id's notes from the budget. The count stops when the budget runs out, so
	// this check takes linear time too.
	charge := func(id ID) (notes int) {
		for _, in := range m.entity(id).notes {
			shared := []*Inst{in}
			if in.Op == OpGroupDecorate {
				shared = m.entity(in.ID(0)).notes
			}
			for _, note := range shared {
				budget -= len(note.Args)
			}
			budget--
			notes += max(len(shared), 1)
			if notes > maxNotes {
				break
			}
		}
		return notes
	}
	for i := range m.Insts {
		in := &m.Insts[i]
		if in.Result != 0 {
			notes := charge(in.Result)
			if notes > maxNotes {
				return in.Errorf("has over %d names and decorations", maxNotes)
			}
		}
		if in.Op == OpEntryPoint {
			const paramCost = 8
			charge(in.ID(1))
			for _, param := range m.Function(in.ID(1)).Params {
				budget -= paramCost
				if budget >= 0 {
					charge(param.Result)
				}
			}
		}
		if budget < 0 {
			return invalidf("damaged SPIR-V: its entry points and decoration groups repeat out of all proportion to its size")
		}
	}
	return nil
}
