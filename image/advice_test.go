package image_test

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestARefusalGivesTheAdviceThatFitsAndNoOther(t *testing.T) {
	const (
		build      = "zeoffload cc or zeoffload c++"
		portCUDA   = "only on NVIDIA's GPUs"
		hipTarget  = "--offload=spirv64"
		syclTarget = "add spir64 to -fsycl-targets"
		linkSYCL   = "link it first with -fsycl"
		link       = "link it first, and use"
		noRDC      = "without -fgpu-rdc"
		noLTO      = "without -flto"
		original   = "the binary that it came from"
	)
	bitcode := []byte("BC\xc0\xde")
	amd := elftest.Build(elf.EM_AMDGPU)
	amdHIP := hostWith(part{".hip_fatbin", ccob(3, withZstd, bundle(part{"hipv4-amdgcn-amd-amdhsa--gfx90a", amd}))})
	openMPFor := func(triple string, code []byte) []byte {
		return hostObject(offload(1, entry{strings: keys{"triple": triple}, payload: code}))
	}
	for _, c := range []struct {
		data         []byte
		what, advice string
	}{
		{[]byte("int main() {}\n"), "a text file", build},
		{hostWith(), "a host ELF (x86_64 object) with no", build},
		{hostWith(part{"spir64", kernelNamed("k")}), "a host ELF (x86_64 object) with no", build},
		{library(part{"a.o", hostWith()}, part{"a.txt", []byte("notes")}), "a static library with no device code", build},
		{hostWith(part{".gnu.offload_funcs", nil}), "GCC's offloading", build},
		{openMPFor("amdgcn-amd-amdhsa", amd), `an AMD GPU code object for "amdgcn-amd-amdhsa"`, build},
		{openMPFor("nvptx64-nvidia-cuda", bitcode), `LLVM bitcode for "nvptx64-nvidia-cuda"`, build},
		{openMPFor("x86_64-pc-linux-gnu", hostWith()), "host code (x86_64 object)", build},
		{openMPFor("spirv64-intel", bitcode), `LLVM bitcode for "spirv64-intel"`, noLTO},
		{bitcode, "LLVM bitcode", noLTO},
		{library(part{"a.o", hostWith()}, part{"b.o", bitcode}), "a static library with only LLVM bitcode (", noLTO},
		{hostWith(part{".nv_fatbin", nil}), "a host ELF (x86_64 object) with only a CUDA fat binary", portCUDA},
		{hostWith(part{"__nv_relfatbin", nil}), "a CUDA fat binary", portCUDA},
		{amdHIP, `only an AMD GPU code object for "amdgcn-amd-amdhsa"`, hipTarget},
		{library(part{"a.o", amdHIP}), "a static library with only an AMD GPU code object", hipTarget},
		{bundle(part{"hip-spirv64-amd-amdhsa--amdgcnspirv", kernelNamed("k")}), "AMD's flavour of SPIR-V", hipTarget},
		{testenv.Fixture(t, "images/twice.rdc.o"), `only LLVM bitcode for "spirv64`, noRDC},
		{hostWith(entrySection("sycl-spir64_gen", elftest.Build(205))), `ahead-of-time code for "spir64_gen"`, syclTarget},
		{hostWith(entrySection("sycl-spir64-unknown-unknown", bitcode)), "LLVM bitcode", linkSYCL},
		{hostWith(entrySection("sycl-spir64_gen", bitcode), entrySection("sycl-spir64", bitcode)), "LLVM bitcode", linkSYCL},
		{hostWith(entrySection("openmp-spir64", bitcode)), `LLVM bitcode for "spir64"`, link},
		{elftest.Build(elf.EM_X86_64, elftest.Section{Name: ".hip_fatbin", Type: elf.SHT_NOBITS}), "the headers of its device sections", original},
	} {
		refuses(t, c.data, c.what)
		_, err := image.Parse(c.data)
		for _, advice := range []string{build, portCUDA, hipTarget, syclTarget, linkSYCL, link, noRDC, noLTO, original} {
			if err != nil && strings.Contains(err.Error(), advice) != (advice == c.advice) {
				t.Errorf("got %q, which is wrong about %q", err, advice)
			}
		}
	}
}
