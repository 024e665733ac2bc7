package elffile

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"strings"
)

// Defined returns the symbols that the file defines, in the order of its symbol table. For a stripped file it
// returns the dynamic symbols, sorted by address, as their table is in hash order. The error is
// elf.ErrNoSymbols if the file has neither table.
func (f *File) Defined() (symbols []elf.Symbol, err error) {
	defer explain(&err)
	symbols, err = f.defined(elf.SHT_SYMTAB)
	if errors.Is(err, elf.ErrNoSymbols) {
		symbols, err = f.defined(elf.SHT_DYNSYM)
		slices.SortStableFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	}
	return symbols, err
}

// defined reads one symbol table. It replaces debug/elf's reader, which is unsafe on damaged files: that reader
// copies a shared name once for each symbol, decompresses tables, and silently drops a name that it can't find.
func (f *File) defined(kind elf.SectionType) ([]elf.Symbol, error) {
	section := f.SectionByType(kind)
	size := elf.Sym32Size
	if f.Class == elf.ELFCLASS64 {
		size = elf.Sym64Size
	}
	switch {
	case section == nil || section.FileSize == 0:
		return nil, elf.ErrNoSymbols
	case int(section.Link) >= len(f.Sections) || f.Sections[section.Link].Type != elf.SHT_STRTAB:
		return nil, errors.New("its symbol table has no string table")
	case (section.Flags|f.Sections[section.Link].Flags)&elf.SHF_COMPRESSED != 0:
		return nil, errors.New("its symbol table is compressed")
	case section.FileSize%uint64(size) != 0:
		return nil, errors.New("its symbol table ends within a symbol")
	}
	table, err := f.Contents(section)
	if err != nil {
		return nil, err
	}
	text, err := f.Contents(f.Sections[section.Link])
	if err != nil {
		return nil, err
	}
	names := newNameTable(text, len(f.data))
	symbols := make([]elf.Symbol, 0, len(table)/size)
	for entry := range slices.Chunk(table, size) {
		s := f.decodeSymbol(entry)
		if s.Section == elf.SHN_UNDEF {
			continue
		}
		offset := f.ByteOrder.Uint32(entry)
		if int(offset) >= len(text) && offset != 0 {
			return nil, errors.New("a symbol's name is outside the string table")
		}
		s.Name, err = names.at(offset)
		if err != nil {
			return nil, err
		}
		symbols = append(symbols, s)
	}
	return symbols, nil
}

func (f *File) decodeSymbol(b []byte) elf.Symbol {
	o := f.ByteOrder
	if len(b) == elf.Sym64Size {
		return elf.Symbol{
			Info: b[4], Other: b[5], Section: elf.SectionIndex(o.Uint16(b[6:])),
			Value: o.Uint64(b[8:]), Size: o.Uint64(b[16:]),
		}
	}
	return elf.Symbol{
		Info: b[12], Other: b[13], Section: elf.SectionIndex(o.Uint16(b[14:])),
		Value: uint64(o.Uint32(b[4:])), Size: uint64(o.Uint32(b[8:])),
	}
}

// nameTable is a string table, with a budget for the total length of the names that are read from it. Linkers
// do let names share suffixes, but never so much that the names add up to many times the file's size.
type nameTable struct {
	text   string
	budget int
}

func newNameTable(text []byte, fileSize int) nameTable { return nameTable{string(text), 8 * fileSize} }

func (t *nameTable) at(offset uint32) (string, error) {
	name, _, _ := strings.Cut(t.text[min(int(offset), len(t.text)):], "\x00")
	t.budget -= len(name)
	if t.budget < 0 {
		return "", errors.New("its names overlap")
	}
	return name, nil
}
