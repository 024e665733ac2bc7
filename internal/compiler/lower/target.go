package lower

import "github.com/zeoffload/zeoffload/internal/spirv"

// Target is what lowering needs to know of a back end.
type Target struct {
	// Name is for messages, such as "the CPU device".
	Name string
	// SubgroupSize is for the kernels that require none.
	SubgroupSize uint64
	// MaxSubgroupSize is the largest sub-group that a kernel may require. It is at most 64.
	MaxSubgroupSize uint64
	// MaxLocalSize and MaxDataSize bound the bytes of a module's work-group variables and of its other ones.
	MaxLocalSize, MaxDataSize uint64
	// ArgOffsets returns the offset of each parameter in a kernel's argument block.
	ArgOffsets func(params []spirv.Param) []uint64
	// SerialGroups promises that one thread runs a whole work-group, and that between barriers its
	// work-items access work-group memory in the order of their ids. Fences within a group are then dropped.
	// A work-group's collectives are lowered only in a way that relies on this, so without it they are refused.
	SerialGroups bool
}

func unsupported() { refuse("not supported by {device}") }

// needSerialGroups refuses what is lowered in a way that relies on Target.SerialGroups.
func (p *program) needSerialGroups(what string) {
	if !p.target.SerialGroups {
		refuse("%s are not supported by {device}", what)
	}
}
