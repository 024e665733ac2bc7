package image

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeoffload/zeoffload/internal/elffile"
)

// lookalikes are the files that people mistake for a device image.
var lookalikes = []struct{ magic, what string }{
	{"BC\xc0\xde", "LLVM bitcode"},
	{"\xde\xc0\x17\x0b", "LLVM bitcode"},
	{"!<arch>\n", "a static library (extract its objects with ar)"},
	{"__CLANG_OFFLOAD_BUNDLE__", "a clang offload bundle"},
	{"CCOB", "a compressed clang offload bundle"},
	{"\x50\xed\x55\xba", "a CUDA fat binary"},
	{"MZ", "a Windows binary"},
	{"\xcf\xfa\xed\xfe", "a macOS binary"},
	{"\x1f\x8b", "gzip data"},
	{"\x28\xb5\x2f\xfd", "zstd data"},
	{"PK\x03\x04", "a zip archive"},
	{"version https://git-lfs", "a Git LFS pointer (fetch the file with git lfs pull)"},
}

// identify says what data is, given that it is no format that we read.
func identify(data []byte) string {
	if len(data) == 0 {
		return "an empty file"
	}
	for _, l := range lookalikes {
		if bytes.HasPrefix(data, []byte(l.magic)) {
			return l.what
		}
	}
	head := data[:min(len(data), 4096)]
	has := func(s string) bool { return bytes.Contains(head, []byte(s)) }
	switch {
	case has("; SPIR-V") || has("OpCapability "):
		return "SPIR-V assembly text (assemble it with spirv-as)"
	case has("; ModuleID") || has("target triple = "):
		return "LLVM IR text"
	case has(".target sm_"):
		return "CUDA PTX"
	case len(data) < 4:
		return fmt.Sprintf("a truncated file of %d bytes", len(data))
	case !has("\x00") && utf8.Valid(head[:max(len(head)-utf8.UTFMax, 0)]):
		return "a text file (source code must be compiled first)"
	}
	return fmt.Sprintf("unknown data that starts with % x", head[:4])
}

func isHost(f *elffile.File) bool {
	return slices.Contains([]elf.Machine{
		elf.EM_X86_64, elf.EM_386, elf.EM_AARCH64, elf.EM_ARM, elf.EM_PPC64, elf.EM_RISCV, elf.EM_S390, elf.EM_LOONGARCH,
	}, f.Machine)
}

func isOtherGPU(f *elffile.File) bool { return f.Machine == elf.EM_CUDA || f.Machine == elf.EM_AMDGPU }

func machineName(f *elffile.File) string {
	return strings.ToLower(strings.TrimPrefix(f.Machine.String(), "EM_"))
}

// describeELF returns words such as "x86_64 object".
func describeELF(f *elffile.File) string {
	kind := "shared library"
	switch {
	case f.Type == elf.ET_REL:
		kind = "object"
	case f.Type == elf.ET_EXEC || f.Section(".interp") != nil:
		kind = "executable"
	}
	return machineName(f) + " " + kind
}

func describeForeignELF(f *elffile.File, outer Image) string {
	switch {
	case f.Machine == elf.EM_CUDA:
		return "a CUDA cubin"
	case f.Machine == elf.EM_AMDGPU:
		return "an AMD GPU code object"
	case len(outer.Containers) > 0:
		return "host code (" + describeELF(f) + ")"
	}
	return fmt.Sprintf("a host ELF (%s) with no %s section (build it with -fopenmp-targets=spirv64-intel)", describeELF(f), offloadSection)
}
