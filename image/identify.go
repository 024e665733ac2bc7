package image

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
)

var (
	bitcode       = finding{what: "LLVM bitcode", advice: "link an LTO object first, or compile it without -flto; translate device code with llvm-spirv"}
	cudaFatBinary = finding{what: "a CUDA fat binary", advice: retargetAdvice[cuda]}
)

// lookalikes are the files that people mistake for a device image.
var lookalikes = []struct {
	magic string
	finding
}{
	{"BC\xc0\xde", bitcode},
	{"\xde\xc0\x17\x0b", bitcode},
	{"\x50\xed\x55\xba", cudaFatBinary},
	{"MZ", finding{what: "a Windows binary"}},
	{"\xcf\xfa\xed\xfe", finding{what: "a macOS binary"}},
	{"\x1f\x8b", finding{what: "gzip data", advice: "decompress it with gunzip"}},
	{zstdMagic, finding{what: "zstd data", advice: "decompress it with unzstd"}},
	{"PK\x03\x04", finding{what: "a zip archive", advice: "extract it with unzip"}},
	{"version https://git-lfs", finding{what: "a Git LFS pointer", advice: "fetch the file with git lfs pull"}},
}

// identify guesses what data is, once it is known not to be in a supported format.
func identify(data []byte) finding {
	if len(data) == 0 {
		return finding{what: "an empty file", notDeviceCode: true}
	}
	for _, l := range lookalikes {
		if bytes.HasPrefix(data, []byte(l.magic)) {
			return l.finding
		}
	}
	head := data[:min(len(data), 4096)]
	has := func(s string) bool { return bytes.Contains(head, []byte(s)) }
	switch {
	case has("; SPIR-V") || has("OpCapability "):
		return finding{what: "SPIR-V assembly text", advice: "assemble it with spirv-as"}
	case has(bundleMagic + "__START__"):
		return finding{what: "an offload bundle of text", advice: "compile its source without -E or -S"}
	case has("; ModuleID") || has("target triple = "):
		return finding{what: "LLVM IR text", advice: "compile its source without -S and -emit-llvm"}
	case has(".target sm_"):
		return finding{what: "CUDA PTX", advice: retargetAdvice[cuda]}
	case len(data) < 4:
		return finding{what: fmt.Sprintf("a truncated file of %d bytes", len(data)), notDeviceCode: true}
	case !has("\x00") && utf8.Valid(head[:max(len(head)-utf8.UTFMax, 0)]):
		return finding{what: "a text file", advice: "compile source code first, with " + ourCompilers, notDeviceCode: true}
	}
	return finding{what: fmt.Sprintf("unknown data that starts with % x", head[:4]), notDeviceCode: true}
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

// describeELF returns a description such as "x86_64 object".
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

// identifyELF describes f, once it is known to be neither a native binary nor a host binary with device code.
func identifyELF(f *elffile.File, outer scope) finding {
	host := "a host ELF (" + describeELF(f) + ")"
	switch {
	case f.Machine == elf.EM_CUDA:
		return finding{what: "a CUDA cubin", advice: retargetAdvice[cuda]}
	case f.Machine == elf.EM_AMDGPU:
		return finding{what: "an AMD GPU code object", advice: "it runs only on AMD's GPUs: compile its source for spirv64"}
	case slices.ContainsFunc(f.Sections, isGCCOffload):
		return finding{what: host + " built for GCC's offloading", advice: "GCC makes no SPIR-V: build it with " + ourCompilers}
	case !outer.isWholeFile():
		return finding{what: "host code (" + describeELF(f) + ")", notDeviceCode: true}
	case len(f.Sections) == 0:
		return finding{what: host + " with no section headers", advice: "device code is found by section: use a copy that still has them"}
	}
	return finding{what: host + " with no " + offloadSection + " section or other device code", advice: "build it with " + ourCompilers}
}

func isGCCOffload(s *elf.Section) bool { return strings.HasPrefix(s.Name, ".gnu.offload_") }
