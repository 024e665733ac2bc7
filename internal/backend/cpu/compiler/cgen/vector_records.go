package cgen

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// records prints a GatherRecords or a ScatterRecords, as a load or a store for each record.
func (s scope) records(v *ir.Value) {
	pointers, data := v.Args[0], v
	if v.Op == ir.ScatterRecords {
		data = v.Args[1]
	}
	fields, chunk := v.Records()
	size := fields * int(data.Type.Size())
	perPart := s.perPart(data.Type) / fields
	first, count := chunk*int(s.f.Lanes)/fields, int(s.f.Lanes)/fields
	perPointers := s.perPart(pointers.Type)
	needed := s.allParts(pointers)[first/perPointers : (first+count-1)/perPointers+1]
	s.printf("{ ZX_POINTERS(at, %d, %s);", len(needed), strings.Join(needed, ", "))
	for i := range s.parts(data.Type) {
		places := make([]string, perPart)
		for n := range places {
			places[n] = fmt.Sprintf("*(m_zq%d *)at.lanes[%d]", size, first%perPointers+i*perPart+n)
		}
		if v.Op == ir.GatherRecords {
			s.printf("%s = (%s)%s;", s.part(v, i), kindOf(v.Type).name, joined(places, size))
			continue
		}
		for n, place := range places {
			s.printf("%s = ZX_BLOCK(%d, %s, %d);", place, size, s.part(data, i), n)
		}
	}
	s.printf("}")
}

// joined returns the vector that is made of blocks of size bytes.
func joined(blocks []string, size int) string {
	if len(blocks) == 1 {
		return blocks[0]
	}
	half := len(blocks) / 2
	return fmt.Sprintf("ZX_JOIN_%d(%s, %s)", half*size, joined(blocks[:half], size), joined(blocks[half:], size))
}
