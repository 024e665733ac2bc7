package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

const (
	machineIntelGT elf.Machine = 205
	typeZebin      elf.Type    = 0xff12
	typePatchToken elf.Type    = 0xff04 // Intel's format before zebin

	sectionPatchToken elf.SectionType = 0xff000005

	// helperKernel is a dummy kernel in which Intel's compiler keeps a module's functions. It is never launched.
	helperKernel = "Intel_Symbol_Table_Void_Program"
)

var errNotNative = errors.New("not a native device binary")

// describeNative fills in img from a native binary. It returns errNotNative if f is not one.
func describeNative(img *Image, f *elffile.File) error {
	symbols, err := f.Defined()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return err
	}
	img.Stripped = err != nil
	switch {
	case f.Type == typePatchToken:
		img.Description = "Intel GPU binary (patch tokens)"
	case f.Type == typeZebin || f.Machine == machineIntelGT:
		img.Description = "Intel GPU binary (zebin)"
	case f.Section(".zeoffload") != nil:
		img.Description = "zeoffload CPU binary for " + machineName(f)
	case f.Section(".zeoffload.plain") != nil:
		img.Description = "zeoffload back-end binary"
	case !isOtherGPU(f) && (!isHost(f) || slices.ContainsFunc(symbols, marksDeviceCode)):
		img.Description = "native ELF for " + machineName(f) // it may be for another vendor's driver
	default:
		return errNotNative
	}
	if s := f.SectionByType(elffile.SectionSPIRV); s != nil {
		img.Stripped = false
		return listEmbeddedSPIRV(img, f, s)
	}
	if s := f.SectionByType(sectionPatchToken); s != nil {
		return listPatchTokenKernels(img, f, s)
	}
	listSymbols(img, f, symbols)
	return nil
}

func marksDeviceCode(s elf.Symbol) bool {
	return strings.HasPrefix(s.Name, "spirv$device$") ||
		strings.HasPrefix(s.Name, "__init_array_object_") || strings.HasPrefix(s.Name, "__fini_array_object_")
}

func listEmbeddedSPIRV(img *Image, f *elffile.File, s *elf.Section) error {
	data, err := f.Contents(s)
	if err != nil {
		return err
	}
	m, err := spirv.Parse(data)
	if err != nil {
		return fmt.Errorf("section %q: %w", s.Name, err)
	}
	return listSPIRV(img, m)
}

func listSymbols(img *Image, f *elffile.File, symbols []elf.Symbol) {
	for _, s := range symbols {
		global := elf.ST_BIND(s.Info) != elf.STB_LOCAL
		switch kind := elf.ST_TYPE(s.Info); {
		case kind == elf.STT_FUNC && isKernelSymbol(f, s):
			img.addKernel(s.Name)
		case kind == elf.STT_FUNC && global:
			img.Functions = append(img.Functions, s.Name)
		case kind == elf.STT_OBJECT && global, marksDeviceCode(s):
			img.Globals = append(img.Globals, Global{Name: s.Name, Size: int(s.Size)})
		}
	}
}

// isKernelSymbol reports whether a function is a kernel. In zebin, each kernel has a section that is named
// after it.
func isKernelSymbol(f *elffile.File, s elf.Symbol) bool {
	return strings.HasPrefix(s.Name, "spirv$device$") ||
		int(s.Section) < len(f.Sections) && f.Sections[s.Section].Name == ".text."+s.Name
}

func (img *Image) addKernel(name string) {
	if name != helperKernel {
		img.Kernels = append(img.Kernels, Kernel{Name: name})
	}
}

// listPatchTokenKernels lists the kernels of a binary in Intel's older format, by walking their headers.
func listPatchTokenKernels(img *Image, f *elffile.File, s *elf.Section) error {
	data, err := f.Contents(s)
	if err != nil {
		return err
	}
	// next decodes a header of 32-bit words, and advances past it.
	next := func(header []uint32) bool {
		n, err := binary.Decode(data, binary.LittleEndian, header)
		data = data[n:]
		return err == nil
	}
	skip := func(sizes ...uint32) bool {
		for _, size := range sizes {
			if uint64(size) > uint64(len(data)) {
				return false
			}
			data = data[size:]
		}
		return true
	}
	const kernelCount, patchListSize = 4, 6 // indexes of words in the program's header
	const nameSize, lastHeapSize = 3, 8     // the range of words in a kernel's header that give the sizes of its parts
	truncated := func() error {
		return invalidf("truncated Intel GPU binary: its kernels run past the end of section %q", s.Name)
	}
	program, kernel := make([]uint32, 7), make([]uint32, 10)
	if !next(program) {
		return truncated()
	}
	if !skip(program[patchListSize]) {
		return truncated()
	}
	for range program[kernelCount] {
		if !next(kernel) {
			return truncated()
		}
		body := data
		if !skip(kernel[nameSize : lastHeapSize+1]...) {
			return truncated()
		}
		name, _, _ := bytes.Cut(body[:kernel[nameSize]], []byte{0})
		img.addKernel(string(name))
	}
	return nil
}
