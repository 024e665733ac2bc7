package spirv

// MaxSize is the size of the largest module, in bytes.
const MaxSize = 1 << 30

const (
	// The specification's universal limits.
	maxID      = 4_194_303
	maxNesting = 255

	maxNotes    = 1024    // on one id; the specification allows one of each kind
	maxTypeSize = 1 << 46 // keeps sums of sizes far from overflow
	maxTypeName = 200     // bytes of a structure's name that are spelled out
)

// checkProportion refuses a module that says far more than its size. Decoration
// groups, and entry points that share a function, let n words describe n² of
// them, and whoever lists the module's interface would pay for that.
func (m *Module) checkProportion() error {
	budget := 8*m.size + 1<<16
	// The costs are paid as they are counted, so the counting is bounded too.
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
		switch in := &m.Insts[i]; {
		case in.Result != 0 && charge(in.Result) > maxNotes:
			return in.Errorf("has over %d names and decorations", maxNotes)
		case in.Op == OpEntryPoint:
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
