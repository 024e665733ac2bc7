package image_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func refuses(t *testing.T, data []byte, want string) {
	t.Helper()
	if images, err := image.Parse(data); images != nil || !errors.Is(err, image.ErrInvalidBinary) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %d images and %v; want an invalid binary with %q", len(images), err, want)
	}
}

func TestAnyOtherFileIsNamedWithWhatWasExpected(t *testing.T) {
	cuda := keys{"triple": "nvptx64-nvidia-cuda"}
	for what, data := range map[string]string{
		"an empty file":                      "",
		"a truncated file of 3 bytes":        "\x03\x02\x23",
		"LLVM bitcode":                       "BC\xc0\xde\x35\x14",
		"LLVM IR text":                       "; ModuleID = 'a.cpp'\n",
		"SPIR-V assembly text":               "\ufeff   OpCapability Addresses\r\n",
		"a text file":                        "kernel void é() {}\n",
		"a static library":                   "!<arch>\n",
		"a Git LFS pointer":                  "version https://git-lfs.github.com/spec/v1\n",
		"data that starts with 00 01 02":     "\x00\x01\x02\x03\x04",
		"a Vulkan or OpenGL shader":          string(spvtest.Assemble("OpCapability Shader\nOpMemoryModel Logical 1")),
		"a CUDA cubin":                       string(elftest.Build(elf.EM_CUDA)),
		"an AMD GPU code object":             string(elftest.Build(elf.EM_AMDGPU)),
		"(x86_64 object) with no .llvm.offl": string(elftest.Build(elf.EM_X86_64)),
		"container with no images":           string(offload(2)),
		"OffloadBinary version 3":            string(offload(3)),
		`ONEOMP ELF version "2.0"`:           string(oneOMPOf(oneOMPNote(1, "2.0"))),
		`only a CUDA cubin for "nvptx64-nvidia-cuda", LLVM bitcode for "nvptx64-nvidia-cuda"`: string(offload(2,
			entry{kind: 3, strings: cuda}, entry{kind: 3, strings: cuda}, entry{kind: 2, strings: cuda, payload: []byte("BC\xc0\xde")})),
	} {
		refuses(t, []byte(data), what)
		refuses(t, []byte(data), "; expected ")
	}
}

func TestEveryTruncationOfAContainerIsRefused(t *testing.T) {
	for _, name := range []string{"oneomp.elf", "v1.offload", "v2.offload", "host.o", "tgllp.zebin", "tgllp.nosymtab.elf"} {
		data := testenv.Fixture(t, "images/order."+name)
		for size := 1; size < len(data); size += 1 + size/50 {
			refuses(t, data[:size], "truncated")
		}
		refuses(t, data[:len(data)-4], "truncated") // cut more than one byte, as one of the files ends in padding
	}
}

func TestDamagedContainersSayWhere(t *testing.T) {
	good := offload(2, entry{strings: keys{"arch": "x"}, payload: kernelNamed("k")})
	with := func(at int, value uint64) []byte {
		data := slices.Clone(good)
		le.PutUint64(data[at:], value)
		return data
	}
	for want, data := range map[string][]byte{
		"it claims 0 bytes":                      with(8, 0),
		"entry table at byte 32 runs past":       with(24, 1<<61),
		"string table at byte 72 runs past":      with(48, 1<<61),
		"image at byte 18446744073709551615":     with(56, 1<<64-1),
		"string at byte 99999 runs past":         with(72, 99999),
		"no header at byte":                      append(slices.Clone(good), "junk"...),
		"OffloadBinary entry 1: truncated SPIR":  offload(2, entry{payload: kernelNamed("k")}, entry{payload: kernelNamed("k")[:30]}),
		"no note gives the number of images":     oneOMPOf(oneOMPNote(1, "1.0")),
		"lists 1 images but holds 0":             oneOMPOf(oneOMPNote(2, "1")),
		"section .llvm.offloading: damaged Offl": hostObject([]byte("junk")),
	} {
		refuses(t, data, want)
	}
}

func TestContainersNestEightDeep(t *testing.T) {
	data := kernelNamed("k")
	for range 8 {
		data = offload(1, entry{payload: data})
	}
	equal(t, "depth", 8, len(parse(t, data)[0].Containers))
	refuses(t, offload(1, entry{payload: data}), "deeper than 8")
}

func TestSharedBytesCannotMultiplyTheWork(t *testing.T) {
	fanOut := func(first entry, n int) []byte {
		data := offload(2, append([]entry{first}, make([]entry, n-1)...)...)
		for i := range n {
			copy(data[32+40*i:], data[32:72])
		}
		return data
	}
	nested := kernelNamed("k")
	long := keys{"compile-opts": strings.Repeat("o", 100_000)}
	for range 8 {
		nested = fanOut(entry{payload: nested}, 30)
	}
	inherited := offload(2, entry{strings: long, payload: offload(2, slices.Repeat([]entry{{payload: kernelNamed("k")}}, 200)...)})
	for _, data := range [][]byte{nested, fanOut(entry{strings: long}, 1000), inherited} {
		testenv.InProportion(t, len(data), func() { refuses(t, data, "overlap") })
	}
}

func TestAFileOverTheLimitIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge")
	if _, err := image.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before it exists: %v", err)
	}
	testenv.Check(t, errors.Join(os.WriteFile(path, kernelNamed("k"), 0o600), os.Truncate(path, 4<<30+1)))
	testenv.InProportion(t, 0, func() {
		if _, err := image.ReadFile(path); err == nil || !strings.Contains(err.Error(), "huge: 4294967297 bytes; the limit is 4294967296") {
			t.Errorf("got %v", err)
		}
	})
}

func TestMemoryGrowsLinearlyWithTheImages(t *testing.T) {
	for _, pack := range []func(...entry) []byte{oneOMP, func(e ...entry) []byte { return offload(2, e...) }} {
		testenv.Linear(t, 100, func(n int) func() {
			data := pack(slices.Repeat([]entry{{payload: kernelNamed("k")}}, n)...)
			return func() { equal(t, "images", n, len(parse(t, data))) }
		})
	}
}

func FuzzParse(f *testing.F) {
	e := entry{strings: keys{"triple": "spirv64-intel", "link-opts": "-x"}, payload: kernelNamed("k")}
	f.Add(offload(2, e, e))
	f.Add(hostObject(offload(1, entry{payload: oneOMP(e)})))
	f.Add(elftest.Build(205, elftest.Symbols("__init_array_object_1", "x")...))
	f.Add(elftest.Build(205, elftest.Section{Type: 0xff000005, Data: testenv.Fixture(f, "images/order.tgllp.nosymtab.elf")[:256]}))
	f.Add(library(part{"a.spv", kernelNamed("k")}, part{"b.o", hostWith(part{".nv_fatbin", nil})}))
	f.Add(hostWith(part{".hip_fatbin", aligned(8, hipBundle("k"), ccob(1, withZlib, hipBundle("k")))}))
	f.Add(syclBinary(kernelNamed("k"), compress(withZstd, kernelNamed("k"))))
	for version := 1; version <= 3; version++ {
		f.Add(ccobOf(version, withZstd, len(hipBundle("k")), 0, compress(withZstd, hipBundle("k"))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		size := len(data)
		if bytes.Contains(data, []byte("CCOB")) || bytes.Contains(data, []byte("\x28\xb5\x2f\xfd")) {
			size += 1 << 20 // room for the 64 MiB that any file may decompress to
		}
		testenv.InProportion(t, size, func() {
			if images, err := image.Parse(data); (len(images) == 0) != errors.Is(err, image.ErrInvalidBinary) {
				t.Fatalf("got %d images and %v", len(images), err)
			}
		})
	})
}
