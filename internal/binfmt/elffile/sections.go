package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
)

// checkSections refuses a section table that would make a small file expensive to read: one whose sections or
// names overlap many times over, or whose names are compressed. It leaves any other damage for debug/elf to
// report.
func checkSections(data []byte) error {
	if len(data) < elf.EI_NIDENT || !Is(data) {
		return nil
	}
	t, err := findSectionTable(data)
	if err != nil || t.count == 0 {
		return err
	}
	var names nameTable
	if t.names < t.count {
		s := t.section(t.names)
		if elf.SectionFlag(s.Flags)&elf.SHF_COMPRESSED != 0 {
			return errors.New("its section names are compressed")
		}
		text, ok := span(data, s.Off, s.Size)
		if !ok && t.names != 0 {
			return io.ErrUnexpectedEOF
		}
		names = newNameTable(text, len(data))
	}
	var total uint64
	for i := range t.count {
		s := t.section(i)
		if _, err := names.at(s.Name); err != nil {
			return err
		}
		if contents, ok := span(data, s.Off, s.Size); ok && elf.SectionType(s.Type) != elf.SHT_NOBITS {
			total += uint64(len(contents))
		}
	}
	if total > 2*uint64(len(data)) {
		return errors.New("its sections overlap")
	}
	return nil
}

// sectionTable is a file's section headers, 32-bit or 64-bit, before decoding.
type sectionTable struct {
	data                 []byte
	order                binary.ByteOrder
	wide                 bool   // the file is ELFCLASS64
	stride, count, names uint64 // the size of a header, the number of headers, and the index of the section with the names
}

func findSectionTable(data []byte) (t sectionTable, err error) {
	t.order = binary.LittleEndian
	t.wide = elf.Class(data[elf.EI_CLASS]) == elf.ELFCLASS64
	if elf.Data(data[elf.EI_DATA]) == elf.ELFDATA2MSB {
		t.order = binary.BigEndian
	}
	var h elf.Header64
	least := binary.Size(elf.Section64{})
	if t.wide {
		err = binary.Read(bytes.NewReader(data), t.order, &h)
	} else {
		var narrow elf.Header32
		err = binary.Read(bytes.NewReader(data), t.order, &narrow)
		h = elf.Header64{
			Phoff: uint64(narrow.Phoff), Phentsize: narrow.Phentsize, Phnum: narrow.Phnum,
			Shoff: uint64(narrow.Shoff), Shentsize: narrow.Shentsize, Shnum: narrow.Shnum, Shstrndx: narrow.Shstrndx,
		}
		least = binary.Size(elf.Section32{})
	}
	if err != nil {
		return t, err
	}
	if _, ok := span(data, h.Phoff, uint64(h.Phnum)*uint64(h.Phentsize)); !ok && h.Phnum > 0 {
		return t, io.ErrUnexpectedEOF
	}
	if h.Shoff == 0 {
		return t, nil
	}
	t.data = data[min(h.Shoff, uint64(len(data))):]
	t.stride = uint64(h.Shentsize)
	switch {
	case int(t.stride) < least:
		return t, errors.New("its section headers are too small")
	case len(t.data) < least:
		return t, io.ErrUnexpectedEOF
	}
	// If the count or the index of the names is too large for the file header, it is in the first section header.
	t.count = uint64(h.Shnum)
	t.names = uint64(h.Shstrndx)
	if t.count == 0 {
		first := t.section(0)
		t.count = first.Size
		if elf.SectionIndex(t.names) == elf.SHN_XINDEX {
			t.names = uint64(first.Link)
		}
	}
	if t.count > uint64(len(t.data))/t.stride {
		return t, io.ErrUnexpectedEOF
	}
	return t, nil
}

// section decodes header i. findSectionTable has checked that it is within the file.
func (t sectionTable) section(i uint64) (s elf.Section64) {
	if t.wide {
		_, _ = binary.Decode(t.data[i*t.stride:], t.order, &s)
		return s
	}
	var n elf.Section32
	_, _ = binary.Decode(t.data[i*t.stride:], t.order, &n)
	return elf.Section64{
		Name: n.Name, Type: n.Type, Link: n.Link,
		Flags: uint64(n.Flags), Off: uint64(n.Off), Size: uint64(n.Size),
	}
}

// SectionSPIRV is the type of the section in which a native binary keeps the SPIR-V that it was built from.
const SectionSPIRV elf.SectionType = 0xff000009
