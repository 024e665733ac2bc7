// Package elftest writes small ELF files for tests of the ELF readers, including files that no linker would
// produce.
package elftest

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// Section is a section and its bytes.
type Section struct {
	Name string
	Type elf.SectionType
	Data []byte
	Link uint32
}

// The layout of Build's result, for tests that then damage the file.
const (
	HeaderSize  = 64 // the section headers follow, the null one first
	SectionSize = 64
)

// Build returns a little-endian 64-bit object. Its sections are numbered from 1.
func Build(machine elf.Machine, sections ...Section) []byte {
	sections = append(slices.Clip(sections), Section{Name: ".shstrtab", Type: elf.SHT_STRTAB})
	headers := make([]elf.Section64, len(sections)+1)
	names := []byte{0}
	for i, s := range sections {
		headers[i+1] = elf.Section64{Name: uint32(len(names)), Type: uint32(s.Type), Link: s.Link}
		names = append(append(names, s.Name...), 0)
	}
	sections[len(sections)-1].Data = names
	var body []byte
	for i, s := range sections {
		headers[i+1].Off = uint64(HeaderSize + SectionSize*len(headers) + len(body))
		headers[i+1].Size = uint64(len(s.Data))
		body = append(body, s.Data...)
	}
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1},
		Type:  uint16(elf.ET_REL), Machine: uint16(machine), Version: 1, Ehsize: HeaderSize,
		Shoff: HeaderSize, Shentsize: SectionSize, Shnum: uint16(len(headers)), Shstrndx: uint16(len(sections)),
	}
	out, _ := binary.Append(nil, binary.LittleEndian, header) // both have a fixed size
	out, _ = binary.Append(out, binary.LittleEndian, headers)
	return append(out, body...)
}

// Symbols returns a symbol table of 8-byte global variables, and its string table. They must be the first two
// sections that are given to Build.
func Symbols(names ...string) []Section {
	symbols := []elf.Sym64{{}}
	text := []byte{0}
	for i, name := range names {
		symbols = append(symbols, elf.Sym64{
			Name: uint32(len(text)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_OBJECT), Shndx: 1, Value: uint64(8 * i), Size: 8,
		})
		text = append(append(text, name...), 0)
	}
	table, _ := binary.Append(nil, binary.LittleEndian, symbols)
	return []Section{{".symtab", elf.SHT_SYMTAB, table, 2}, {".strtab", elf.SHT_STRTAB, text, 0}}
}
