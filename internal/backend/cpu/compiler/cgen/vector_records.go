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
	first := chunk * int(s.f.Lanes) / fields
	at := s.inMemory(pointers)
	for i := range s.parts(data.Type) {
		places := make([]string, perPart)
		for n := range places {
			places[n] = fmt.Sprintf("*(m_zq%d *)%s.lanes[%d]", size, at, first+i*perPart+n)
		}
		if v.Op == ir.GatherRecords {
			s.printf("%s = (%s)%s;", s.part(v, i), kindOf(v.Type).name, joined(places, size))
			continue
		}
		for n, place := range places {
			s.printf("%s = ZX_BLOCK(%d, %s, %d);", place, size, s.part(data, i), n)
		}
	}
}

// inMemory returns the name of an array that has a vector of pointers. A block makes one for each vector.
func (s scope) inMemory(pointers *ir.Value) string {
	if s.arrays[pointers] == "" {
		s.arrayCount++
		s.arrays[pointers] = fmt.Sprintf("at%d", s.arrayCount)
		s.printf("; ZX_POINTERS(%s, %d, %s);", s.arrays[pointers], s.parts(pointers.Type), strings.Join(s.allParts(pointers), ", "))
	}
	return s.arrays[pointers]
}

// joined returns the vector that is made of blocks of size bytes.
func joined(blocks []string, size int) string {
	if len(blocks) == 1 {
		return blocks[0]
	}
	half := len(blocks) / 2
	return fmt.Sprintf("ZX_JOIN_%d(%s, %s)", half*size, joined(blocks[:half], size), joined(blocks[half:], size))
}
