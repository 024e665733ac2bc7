package cpubinary

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/support/cache"
)

// Contents is what New adds to a shared object.
type Contents struct {
	SPIRV   []byte
	Target  cache.Key
	Notes   []string
	Refused []Refusal
	// Names go in the symbol table, in this order. Only .symtab gets them: the dynamic loader
	// never sees a user's name such as "write".
	Names []Rename
	Extra []Section
}

// Rename gives a symbol of the generated C the user's name.
type Rename struct{ From, To string }

// Section is a section that this package doesn't read.
type Section struct {
	Name string
	Data []byte
}

// New makes a binary of the C compiler's shared object.
func New(object []byte, c Contents) ([]byte, error) {
	w, err := newWriter(object)
	if err != nil {
		return nil, err
	}
	symbols, strtab, locals, err := renameSymbols(w.object, c.Names)
	if err != nil {
		return nil, err
	}
	for i := range w.sections {
		if s := &w.sections[i]; elf.SectionType(s.Type) == elf.SHT_SYMTAB {
			s.Info = locals
			w.place(s, symbols)
			w.place(&w.sections[s.Link], strtab)
		}
	}
	w.add(spirvSection, elffile.SectionSPIRV, c.SPIRV)
	w.add(notesSection, elf.SHT_PROGBITS, []byte(strings.Join(c.Notes, "\n")))
	if len(c.Refused) > 0 {
		text, _ := json.Marshal(c.Refused) // it has only numbers and strings
		w.add(refusedSection, elf.SHT_PROGBITS, text)
	}
	for _, s := range c.Extra {
		w.add(s.Name, elf.SHT_PROGBITS, s.Data)
	}
	stampAt := w.add(stampSection, elf.SHT_PROGBITS, make([]byte, binary.Size(stamp{})))
	return w.finish(stampAt, stamp{Version: plainVersion, Target: c.Target})
}

// Bundle returns a copy of a binary that also holds these variants and libraries.
func Bundle(data []byte, variants [][]byte, libraries []Library) ([]byte, error) {
	f, err := Open(data)
	if err != nil {
		return nil, err
	}
	if len(variants)+len(libraries) == 0 {
		return data, nil
	}
	w, err := newWriter(data)
	if err != nil {
		return nil, err
	}
	for _, variant := range variants {
		w.add(variantSection, elf.SHT_PROGBITS, variant)
	}
	for _, l := range libraries {
		name := strings.ReplaceAll(l.Name, "\x00", "")
		w.add(librarySection, elf.SHT_PROGBITS, slices.Concat([]byte(name), []byte{0}, l.Data))
	}
	return w.finish(w.object.Section(stampSection).Offset, stamp{Version: bundleVersion, Target: f.Target})
}

// writer appends sections to an ELF file, and then a new table of sections.
type writer struct {
	object   *elffile.File
	out      *bytes.Buffer
	header   elf.Header64
	sections []elf.Section64
	names    []byte // of the sections
}

func newWriter(data []byte) (*writer, error) {
	f, err := elffile.Open(data)
	if err != nil {
		return nil, err
	}
	w := &writer{object: f, out: bytes.NewBuffer(bytes.Clone(data)), sections: make([]elf.Section64, len(f.Sections))}
	if _, err := binary.Decode(data, f.ByteOrder, &w.header); err != nil {
		return nil, err
	}
	if _, err := binary.Decode(data[w.header.Shoff:], f.ByteOrder, w.sections); err != nil {
		return nil, err
	}
	names, err := f.Contents(f.Sections[w.header.Shstrndx])
	w.names = bytes.Clone(names)
	return w, err
}

func (w *writer) align() { w.out.Write(make([]byte, -w.out.Len()&7)) }

// place gives a section new contents, at the end of the file.
func (w *writer) place(s *elf.Section64, data []byte) {
	w.align()
	s.Off = uint64(w.out.Len())
	s.Size = uint64(len(data))
	w.out.Write(data)
}

// add adds a section, and returns its offset in the file.
func (w *writer) add(name string, kind elf.SectionType, data []byte) uint64 {
	s := elf.Section64{Name: uint32(len(w.names)), Type: uint32(kind), Addralign: 8}
	w.names = append(w.names, name+"\x00"...)
	w.place(&s, data)
	w.sections = append(w.sections, s)
	return s.Off
}

// finish writes the table of sections, and then the stamp with the checksum of it all.
func (w *writer) finish(stampAt uint64, s stamp) ([]byte, error) {
	w.place(&w.sections[w.header.Shstrndx], w.names)
	w.align()
	w.header.Shoff = uint64(w.out.Len())
	w.header.Shnum = uint16(len(w.sections))
	data, err := binary.Append(w.out.Bytes(), w.object.ByteOrder, w.sections)
	if err != nil {
		return nil, err
	}
	if _, err := binary.Encode(data, w.object.ByteOrder, w.header); err != nil {
		return nil, err
	}
	if _, err := binary.Encode(data[stampAt:], binary.LittleEndian, s); err != nil {
		return nil, err
	}
	binary.LittleEndian.PutUint32(data[stampAt+4:], checksum(data, stampAt))
	return data, nil
}

// renameSymbols returns a symbol table and its strings. The other functions
// stay in it as local symbols, for profilers.
func renameSymbols(f *elffile.File, names []Rename) (table, strtab []byte, locals uint32, err error) {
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
		renamed[n.From] = true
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
		s, ok := byName[n.From]
		if !ok {
			return nil, nil, 0, fmt.Errorf("its symbol table lacks %s, which stands for %q", n.From, n.To)
		}
		add(s, n.To, elf.STB_GLOBAL)
	}
	table, err = binary.Append(nil, f.ByteOrder, symbols)
	return table, strtab, locals, err
}
