package compiler

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// The native binary is the C compiler's shared object with these changes, which
// docs/cpu-device.md describes as a format.
const (
	nativeVersion = 1
	stampSection  = ".zeoffload"       // a stamp
	notesSection  = ".zeoffload.notes" // lines for the build log
	spirvSection  = ".spv"             // the module, typed as in Intel's binaries
	spirvType     = uint32(elffile.SectionSPIRV)
)

type stamp struct {
	Version uint32
	Check   uint32 // CRC-32C of the file, less these four bytes
	Target  cache.Key
}

type native struct {
	data, spirv, target []byte
	notes               []string
	lines               *abi.Lines // to be written, or nil
}

func checksum(data []byte, stampAt uint64) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(data[:stampAt+4], table), table, data[stampAt+8:])
}

func openNative(data []byte) (*native, error) {
	invalid := func(text string) error { return errkind.Errorf(errkind.ErrInvalidBinary, "%s", text) }
	f, err := elffile.Open(data)
	if err != nil {
		return nil, err
	}
	stampAt := f.Section(stampSection)
	codeAt := f.Section(spirvSection)
	if stampAt == nil || codeAt == nil {
		return nil, invalid("this native binary is for another driver, not the CPU device; load the SPIR-V that it was built from")
	}
	var s stamp
	raw, err := f.Contents(stampAt)
	if err == nil {
		_, err = binary.Decode(raw, binary.LittleEndian, &s)
	}
	switch {
	case err == nil && s.Version > nativeVersion:
		return nil, invalid(fmt.Sprintf("this native binary has format version %d, from a later release; this one reads up to %d", s.Version, nativeVersion))
	case err != nil || s.Check != checksum(data, stampAt.Offset):
		return nil, invalid("damaged native binary: its checksum is wrong")
	}
	n := &native{data: data, target: s.Target[:]}
	if notesAt := f.Section(notesSection); notesAt != nil {
		text, err := f.Contents(notesAt)
		if err != nil {
			return nil, err
		}
		n.notes = strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	}
	n.spirv, err = f.Contents(codeAt)
	return n, err
}

// rename gives the symbol of the generated C the user's name.
type rename struct{ from, to string }

// finishNative adds the stamp and the SPIR-V to a shared object, and puts the
// user's names in its symbol table, in the order given. Only .symtab gets
// them: the dynamic loader never sees a name such as "write".
func finishNative(object []byte, names []rename, extra native, target cache.Key) ([]byte, error) {
	f, err := elffile.Open(object)
	if err != nil {
		return nil, err
	}
	symbols, strtab, locals, err := renameSymbols(f, names)
	if err != nil {
		return nil, err
	}
	var header elf.Header64
	sections := make([]elf.Section64, len(f.Sections))
	_, err = binary.Decode(object, f.ByteOrder, &header)
	if err == nil {
		_, err = binary.Decode(object[header.Shoff:], f.ByteOrder, sections)
	}
	if err != nil {
		return nil, err
	}
	shstrtab, err := f.Contents(f.Sections[header.Shstrndx])
	if err != nil {
		return nil, err
	}

	out := bytes.NewBuffer(object)
	place := func(s *elf.Section64, data []byte) {
		out.Write(make([]byte, -out.Len()&7))
		s.Off = uint64(out.Len())
		s.Size = uint64(len(data))
		out.Write(data)
	}
	add := func(name string, kind uint32, data []byte) uint64 {
		s := elf.Section64{Name: uint32(len(shstrtab)), Type: kind, Addralign: 8}
		shstrtab = append(shstrtab, name+"\x00"...)
		place(&s, data)
		sections = append(sections, s)
		return s.Off
	}
	for i := range sections {
		if s := &sections[i]; elf.SectionType(s.Type) == elf.SHT_SYMTAB {
			s.Info = locals
			place(s, symbols)
			place(&sections[s.Link], strtab)
		}
	}
	add(spirvSection, spirvType, extra.spirv)
	add(notesSection, uint32(elf.SHT_PROGBITS), []byte(strings.Join(extra.notes, "\n")))
	if extra.lines != nil {
		text, _ := json.Marshal(extra.lines) // it has only strings and flags
		add(abi.LinesSection, uint32(elf.SHT_PROGBITS), text)
	}
	stampAt := add(stampSection, uint32(elf.SHT_PROGBITS), make([]byte, binary.Size(stamp{})))
	place(&sections[header.Shstrndx], shstrtab)
	out.Write(make([]byte, -out.Len()&7))
	header.Shoff = uint64(out.Len())
	header.Shnum = uint16(len(sections))
	data, err := binary.Append(out.Bytes(), f.ByteOrder, sections)
	if err == nil {
		_, err = binary.Encode(data, f.ByteOrder, header)
	}
	if err == nil {
		_, err = binary.Encode(data[stampAt:], binary.LittleEndian, stamp{Version: nativeVersion, Target: target})
	}
	binary.LittleEndian.PutUint32(data[stampAt+4:], checksum(data, stampAt))
	return data, err
}

// renameSymbols returns a symbol table and its strings. The other functions
// stay in it as local symbols, for profilers.
func renameSymbols(f *elffile.File, names []rename) (table, strtab []byte, locals uint32, err error) {
	old, err := f.Defined()
	if err != nil {
		return nil, nil, 0, err
	}
	byName := make(map[string]elf.Symbol, len(old))
	for _, s := range old {
		byName[s.Name] = s
	}
	renamed := make(map[string]bool, len(names))
	for _, n := range names {
		renamed[n.from] = true
	}
	symbols, strtab := []elf.Sym64{{}}, []byte{0}
	add := func(s elf.Symbol, name string, binding elf.SymBind) {
		symbols = append(symbols, elf.Sym64{
			Name: uint32(len(strtab)), Info: elf.ST_INFO(binding, elf.ST_TYPE(s.Info)), Shndx: uint16(s.Section), Value: s.Value, Size: s.Size,
		})
		strtab = append(append(strtab, name...), 0)
	}
	for _, s := range old {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && !renamed[s.Name] {
			add(s, s.Name, elf.STB_LOCAL)
		}
	}
	locals = uint32(len(symbols))
	for _, n := range names {
		s, ok := byName[n.from]
		if !ok {
			return nil, nil, 0, fmt.Errorf("its symbol table lacks %s, which stands for %q", n.from, n.to)
		}
		add(s, n.to, elf.STB_GLOBAL)
	}
	table, err = binary.Append(nil, f.ByteOrder, symbols)
	return table, strtab, locals, err
}
