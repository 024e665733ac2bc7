package plain

import (
	"debug/elf"
	"encoding/binary"
	"hash/crc32"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// A native binary is an ELF file that holds the module's SPIR-V, and lists its kernels and variables as symbols, which is
// where LLVM's protocol looks for constructors. It holds none of the back end's own code: that depends on the libraries
// that the module is linked with, and a back end would trust the binaries that it is given. So it loads on any back end.
const (
	nativeVersion = 1
	stampSection  = ".zeoffload.plain"
)

// stamp is the contents of stampSection.
type stamp struct {
	Version uint32
	Check   uint32 // the CRC-32 of the SPIR-V
}

func packNative(code []byte, face *spirv.Interface) []byte {
	const symbolsIndex, namesIndex, codeIndex = 1, 2, 3 // of the sections
	symbols := []elf.Sym64{{}}
	names := []byte{0} // of the symbols and of the sections
	addName := func(name string) uint32 {
		at := len(names)
		names = append(append(names, name...), 0)
		return uint32(at)
	}
	for _, k := range face.Kernels {
		symbols = append(symbols, elf.Sym64{Name: addName(k.Name), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: codeIndex})
	}
	for _, v := range face.Variables {
		symbols = append(symbols, elf.Sym64{Name: addName(v.Name), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_OBJECT), Shndx: codeIndex, Size: v.Size})
	}
	sections := []elf.Section64{
		symbolsIndex: {Name: addName(".symtab"), Type: uint32(elf.SHT_SYMTAB), Link: namesIndex, Info: 1, Entsize: elf.Sym64Size},
		namesIndex:   {Name: addName(".strtab"), Type: uint32(elf.SHT_STRTAB)},
		codeIndex:    {Name: addName(".spv"), Type: uint32(elffile.SectionSPIRV)},
		{Name: addName(stampSection), Type: uint32(elf.SHT_PROGBITS)},
	}
	contents := [][]byte{encode(symbols), names, code, encode(stamp{nativeVersion, crc32.ChecksumIEEE(code)})}

	header := elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_REL), Version: uint32(elf.EV_CURRENT),
		Ehsize: uint16(binary.Size(elf.Header64{})), Shentsize: uint16(binary.Size(elf.Section64{})),
		Shnum: uint16(len(sections)), Shstrndx: namesIndex,
	}
	file := make([]byte, header.Ehsize)
	for i, data := range contents {
		section := &sections[1+i]
		section.Off = uint64(len(file))
		section.Size = uint64(len(data))
		file = append(file, data...)
		file = append(file, make([]byte, -len(file)&7)...)
	}
	header.Shoff = uint64(len(file))
	copy(file, encode(header))
	return append(file, encode(sections)...)
}

func encode[T stamp | reportHeader | elf.Header64 | []elf.Sym64 | []elf.Section64](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value) // each of these types has a fixed size
	return data
}

// unpackNative returns the SPIR-V of a binary that packNative made.
func unpackNative(data []byte) ([]byte, error) {
	f, err := elffile.Open(data)
	if err != nil {
		return nil, err
	}
	stampAt, codeAt := f.Section(stampSection), f.SectionByType(elffile.SectionSPIRV)
	if stampAt == nil || codeAt == nil {
		return nil, errkind.Errorf(errkind.ErrInvalidBinary, "this native binary is for another driver; load the SPIR-V that it was built from")
	}
	raw, err := f.Contents(stampAt)
	if err != nil {
		return nil, err
	}
	code, err := f.Contents(codeAt)
	if err != nil {
		return nil, err
	}
	var s stamp
	_, err = binary.Decode(raw, binary.LittleEndian, &s)
	switch {
	case err == nil && s.Version > nativeVersion:
		return nil, errkind.Errorf(errkind.ErrInvalidBinary, "this native binary has format version %d, from a later release; this one reads up to %d", s.Version, nativeVersion)
	case err != nil || s.Check != crc32.ChecksumIEEE(code):
		return nil, errkind.Errorf(errkind.ErrInvalidBinary, "damaged native binary: its checksum is wrong")
	}
	return code, nil
}
