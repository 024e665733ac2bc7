// Package elffile opens ELF files that may be damaged. debug/elf documents
// that it can panic on those; here every such panic becomes an error.
package elffile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"io"
	"slices"

	"github.com/zeoffload/zeoffload/internal/errkind"
)

// File is an ELF file held in memory.
type File struct {
	*elf.File
	data []byte
}

// Is reports whether data starts with ELF's magic number.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// Open reads the headers of data.
func Open(data []byte) (_ *File, err error) {
	defer explain(&err)
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return &File{f, data}, nil
}

// Contents returns a section's bytes, without copying or decompressing them.
func (f *File) Contents(s *elf.Section) ([]byte, error) {
	if s.Type == elf.SHT_NOBITS {
		return nil, nil
	}
	if size := uint64(len(f.data)); s.Offset > size || s.FileSize > size-s.Offset {
		return nil, errkind.Errorf(errkind.InvalidBinary, "truncated ELF: section %q takes bytes %d-%d of %d", s.Name, s.Offset, s.Offset+s.FileSize, size)
	}
	end := s.Offset + s.FileSize
	return f.data[s.Offset:end:end], nil
}

// Defined returns the symbols that the file defines, in the symbol table's
// order. A stripped file's dynamic symbols are in hash order, so those come in
// address order. The error is elf.ErrNoSymbols if there is neither table.
func (f *File) Defined() (symbols []elf.Symbol, err error) {
	defer explain(&err)
	for _, s := range f.Sections {
		if (s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_DYNSYM || s.Type == elf.SHT_STRTAB) && s.Flags&elf.SHF_COMPRESSED != 0 {
			return nil, errors.New("its symbol table is compressed")
		}
	}
	symbols, err = f.Symbols()
	if errors.Is(err, elf.ErrNoSymbols) {
		symbols, err = f.DynamicSymbols()
		slices.SortStableFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	}
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return s.Section == elf.SHN_UNDEF }), err
}

func explain(err *error) {
	switch r := recover(); {
	case r != nil:
		*err = errkind.Errorf(errkind.InvalidBinary, "damaged ELF: %v", r)
	case errors.Is(*err, io.EOF), errors.Is(*err, io.ErrUnexpectedEOF):
		*err = errkind.Errorf(errkind.InvalidBinary, "truncated ELF: its headers or tables run past its end")
	case *err != nil && !errors.Is(*err, elf.ErrNoSymbols):
		*err = errkind.Errorf(errkind.InvalidBinary, "damaged ELF: %w", *err)
	}
}
