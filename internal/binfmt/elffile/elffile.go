// Package elffile opens ELF files that may be damaged. It wraps debug/elf, whose documentation says that it can
// panic on such files. Here every such panic becomes an error, and time and memory are linear in the size of
// the file.
package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// File is an ELF file held in memory.
type File struct {
	*elf.File
	data []byte
}

// Is reports whether data starts with ELF's magic number.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// Open reads the headers of an ELF file, and checks that all its sections lie within data.
func Open(data []byte) (_ *File, err error) {
	defer explain(&err)
	if err := checkSections(data); err != nil {
		return nil, err
	}
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	file := &File{f, data}
	for _, s := range f.Sections {
		if _, err := file.Contents(s); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// Contents returns a section's bytes, without copying or decompressing them.
func (f *File) Contents(s *elf.Section) ([]byte, error) {
	if s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_NULL {
		return nil, nil
	}
	contents, ok := span(f.data, s.Offset, s.FileSize)
	if !ok {
		return nil, errkind.Errorf(errkind.ErrInvalidBinary,
			"truncated ELF: section %q takes bytes %d-%d of %d", s.Name, s.Offset, s.Offset+s.FileSize, len(f.data))
	}
	return contents, nil
}

func span(data []byte, offset, size uint64) ([]byte, bool) {
	if total := uint64(len(data)); offset > total || size > total-offset {
		return nil, false
	}
	return data[offset : offset+size : offset+size], true
}

// explain is deferred. It turns a panic or an error from debug/elf into an ErrInvalidBinary.
func explain(err *error) {
	switch r := recover(); {
	case r != nil:
		*err = errkind.Errorf(errkind.ErrInvalidBinary, "damaged ELF: %v", r)
	case errors.Is(*err, io.EOF), errors.Is(*err, io.ErrUnexpectedEOF):
		*err = errkind.Errorf(errkind.ErrInvalidBinary, "truncated ELF: its headers or tables run past its end")
	case *err != nil && !errors.Is(*err, elf.ErrNoSymbols) && !errors.Is(*err, errkind.ErrInvalidBinary):
		*err = errkind.Errorf(errkind.ErrInvalidBinary, "damaged ELF: %w", *err)
	}
}
