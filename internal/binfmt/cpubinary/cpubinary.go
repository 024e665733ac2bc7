// Package cpubinary reads and writes the CPU device's native binary, whose format docs/cpu-device.md specifies.
//
// A binary is the C compiler's shared object with a stamp, the SPIR-V and some other sections added. In version 2
// it may also hold whole binaries in sections of its own:
//
//	the program, for the plainest processor
//	├── variant     the same program for AVX2
//	├── variant     the same program for AVX-512
//	└── library     a library that the program imports from, with its own variants and libraries
package cpubinary

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// PortableOption is the build option that asks the CPU device for a variant for every level of the architecture.
const PortableOption = "-zeoffload-portable"

// SubgroupSizeOption is the build option that sets the size of sub-groups for the kernels that require none. A number follows it.
const SubgroupSizeOption = "-zeoffload-subgroup-size="

// The versions of the format. A binary has the lowest that can describe it, so that older releases open what they can.
const (
	plainVersion  = 1
	bundleVersion = 2 // adds variants and libraries
)

const (
	stampSection   = ".zeoffload"
	notesSection   = ".zeoffload.notes"
	refusedSection = ".zeoffload.refused"
	variantSection = ".zeoffload.variant"
	librarySection = ".zeoffload.library"
	spirvSection   = ".spv" // with the type that it has in Intel's binaries
)

type stamp struct {
	Version uint32
	Check   uint32 // CRC-32C of the file, less these four bytes
	Target  cache.Key
}

// File is a binary that has been checked. Its slices share memory with Data.
type File struct {
	Data    []byte
	SPIRV   []byte    // empty in a variant
	Target  cache.Key // identifies the release, the processor and the settings that the machine code is for
	Notes   []string  // for the build log
	Refused []Refusal

	Variants  [][]byte // binaries of the same SPIR-V, for other targets
	Libraries []Library
}

// Refusal is a kernel that the device can't run.
type Refusal struct {
	Kernel int    `json:"kernel"` // its index among the entry points
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Library is a saved library that a binary carries.
type Library struct {
	Name string
	Data []byte // a binary
}

// IsBundle reports whether the file has variants or libraries.
func (f *File) IsBundle() bool { return len(f.Variants)+len(f.Libraries) > 0 }

func checksum(data []byte, stampAt uint64) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(data[:stampAt+4], table), table, data[stampAt+8:])
}

func invalidf(format string, args ...any) error {
	return errkind.Errorf(errkind.ErrInvalidBinary, format, args...)
}

// Open checks a binary's version and checksum, and finds its parts. It doesn't open the binaries inside it.
func Open(data []byte) (*File, error) {
	object, err := elffile.Open(data)
	if err != nil {
		return nil, err
	}
	stampAt := object.Section(stampSection)
	if stampAt == nil || object.Section(spirvSection) == nil {
		return nil, invalidf("this native binary is for another driver, not the CPU device; load the SPIR-V that it was built from")
	}
	s, err := readStamp(object, stampAt)
	switch {
	case err == nil && s.Version > bundleVersion:
		return nil, invalidf("this native binary has format version %d, from a later release; this one reads up to %d", s.Version, bundleVersion)
	case err != nil || s.Check != checksum(data, stampAt.Offset):
		return nil, invalidf("damaged native binary: its checksum is wrong")
	}
	f := &File{Data: data, Target: s.Target}
	for _, section := range object.Sections {
		if err := f.read(object, section); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func readStamp(object *elffile.File, section *elf.Section) (s stamp, err error) {
	raw, err := object.Contents(section)
	if err != nil {
		return s, err
	}
	_, err = binary.Decode(raw, binary.LittleEndian, &s)
	return s, err
}

// read notes what a section holds, if it is one of the format's own.
func (f *File) read(object *elffile.File, section *elf.Section) error {
	if section.Name != spirvSection && !strings.HasPrefix(section.Name, stampSection) {
		return nil
	}
	contents, err := object.Contents(section)
	if err != nil {
		return err
	}
	isInner := section.Name == variantSection || section.Name == librarySection
	if isInner && len(contents) >= len(f.Data) { // or a reader that follows the nesting might never end
		return invalidf("damaged native binary: its section %s is the whole file", section.Name)
	}
	switch section.Name {
	case spirvSection:
		f.SPIRV = contents
	case notesSection:
		f.Notes = strings.FieldsFunc(string(contents), func(r rune) bool { return r == '\n' })
	case refusedSection:
		if err := json.Unmarshal(contents, &f.Refused); err != nil {
			return invalidf("damaged native binary: its section %s: %v", section.Name, err)
		}
	case variantSection:
		f.Variants = append(f.Variants, contents)
	case librarySection:
		name, data, _ := bytes.Cut(contents, []byte{0})
		f.Libraries = append(f.Libraries, Library{string(name), data})
	}
	return nil
}
