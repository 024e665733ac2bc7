package image_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestTheBundlersOutputYieldsTheModuleThatWentIn(t *testing.T) {
	for version := 1; version <= 3; version++ {
		images := parse(t, testenv.Fixture(t, fmt.Sprintf("images/order.v%d.ccob", version)))
		equal(t, "images", 1, len(images))
		equal(t, "containers", []string{fmt.Sprintf("CCOB v%d (zstd)", version), "offload bundle"}, images[0].Containers)
		equal(t, "arch", "generic", images[0].Arch)
		equal(t, "module", testenv.Fixture(t, "images/order.O2.spv"), images[0].Data)
	}
}

func TestAHIPObjectAndItsSharedLibraryYieldTheKernel(t *testing.T) {
	dir, object := t.TempDir(), testenv.Fixture(t, "images/twice.hip.o")
	images := parse(t, object)
	equal(t, "kernels", []string{"twice"}, kernelNames(images...))
	equal(t, "containers", []string{".hip_fatbin of x86_64 object", "offload bundle"}, images[0].Containers)

	// The fixture is an x86-64 object, which only an x86-64 linker accepts. Extract its bundle, which suits any
	// host.
	f, err := elf.NewFile(bytes.NewReader(object))
	testenv.Check(t, err)
	plain, err := f.Section(".hip_fatbin").Data()
	testenv.Check(t, err)
	args := []string{"-shared", "-o", "lib.so"}
	for i, data := range [][]byte{testenv.Fixture(t, "images/order.v1.ccob"), plain, testenv.Fixture(t, "images/order.v3.ccob")} {
		name := fmt.Sprint("bundle", i)
		text := fmt.Sprintf(".section .hip_fatbin,\"a\"\n.balign 4096\n.incbin %q\n", name)
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name+".s"), []byte(text), 0o600))
		args = append(args, name+".s")
	}
	run(t, dir, "gcc", args...)
	images, err = image.ReadFile(filepath.Join(dir, "lib.so"))
	testenv.Check(t, err)
	equal(t, "linked", slices.Concat(orderKernels, []string{"twice"}, orderKernels), kernelNames(images...))
}

func TestBundlesOfEveryFormFollowOneAnother(t *testing.T) {
	bundles, want := [][]byte{hipBundle("plain")}, []string{"plain"}
	for version := 1; version <= 3; version++ {
		for _, method := range []int{withZlib, withZstd} {
			name := fmt.Sprint("k", version, method)
			bundles = append(bundles, ccob(version, method, hipBundle(name)))
			want = append(want, name)
		}
	}
	for _, alignment := range []int{1, 4096} {
		data := append(aligned(alignment, bundles...), 0)
		equal(t, "bare", want, kernelNames(parse(t, data)...))
		equal(t, "in a section", want, kernelNames(parse(t, hostWith(part{".hip_fatbin", data}))...))
	}
}

func TestAnEntrysIDGivesItsTripleAndArch(t *testing.T) {
	for id, want := range map[string][2]string{
		"hip-spirv64----generic":                      {"spirv64", "generic"},
		"hip-spirv64-unknown-unknown--generic":        {"spirv64-unknown-unknown", "generic"},
		"hip-spirv64-unknown-unknown-unknown-generic": {"spirv64-unknown-unknown-unknown", "generic"},
		"openmp-spirv64-intel---pvc:feature-":         {"spirv64-intel", "pvc:feature-"},
		"sycl-spir64-unknown-unknown":                 {"spir64-unknown-unknown", ""},
	} {
		module := kernelNamed("k")
		for _, data := range [][]byte{bundle(part{id, module}), hostWith(entrySection(id, module))} {
			img := parse(t, data)[0]
			equal(t, id, want, [2]string{img.Triple, img.Arch})
		}
	}
}

func TestABundlesOtherTargetsArePassedOver(t *testing.T) {
	images := parse(t, bundle(
		part{"host-x86_64-unknown-linux-gnu-", kernelNamed("host")},
		part{"hipv4-amdgcn-amd-amdhsa--gfx90a", elftest.Build(elf.EM_AMDGPU)},
		part{"hip-spirv64-amd-amdhsa--amdgcnspirv", kernelNamed("amd")},
		part{hipTarget, kernelNamed("ours")},
	))
	equal(t, "kernels", []string{"ours"}, kernelNames(images...))
}

func TestADPCPPBinaryYieldsEachOfItsImages(t *testing.T) {
	// Names of different lengths give every amount of padding, including none. One name contains SPIR-V's magic
	// number, which must not be mistaken for the start of an image.
	names := []string{"a", "\x03\x02\x23\x07", "12345678", "123456789012"}
	for mask := range 1 << len(names) {
		var stored, want [][]byte
		for i, name := range names {
			module := kernelNamed(name)
			want = append(want, module)
			if mask>>i&1 != 0 {
				module = compress(withZstd, module)
			}
			stored = append(stored, module)
		}
		newDriver := hostWith(part{"spir64", aligned(16, stored...)}, part{".tgtimg", nil})
		for _, data := range [][]byte{syclBinary(stored...), newDriver} {
			var got [][]byte
			for _, img := range parse(t, data) {
				got = append(got, img.Data)
			}
			equal(t, fmt.Sprintf("compressed %04b", mask), want, got)
		}
	}
}

func TestDamagedBundlesSayWhere(t *testing.T) {
	plain, module := hipBundle("k"), kernelNamed("k")
	with := func(data []byte, at int, value uint64) []byte {
		data = slices.Clone(data)
		le.PutUint64(data[at:], value)
		return data
	}
	for want, data := range map[string][]byte{
		"within the header of entry 0 of 1":       with(plain, 48, 1<<64-1),
		"from byte 18446744073709551615":          with(plain, 32, 1<<64-1),
		"header of entry 1 of 4611686018427387":   with(plain, 24, 1<<62),
		fmt.Sprint("header at byte ", len(plain)): append(slices.Clone(plain), "junk"...),
		"bundle at byte 4096: truncated":          aligned(4096, plain, plain[:60]),
		"bundle version 4; expected":              ccob(4, withZstd, plain),
		"with method 2; expected":                 ccob(3, 2, plain),
		"it claims 0 bytes":                       with(ccob(3, withZstd, plain), 8, 0),
		"don't match its hash":                    with(ccob(3, withZstd, plain), 24, 1),
		"damaged zlib data: it doesn't":           with(ccob(3, withZlib, plain), 16, 999),
		"damaged zstd data: it doesn't":           with(ccob(3, withZstd, plain), 16, 999),
		"damaged zstd data: invalid input":        ccobOf(3, withZstd, len(plain), 0, plain),
		"image at byte 4096: truncated SPIR-V":    hostWith(entrySection("sycl-spir64", aligned(4096, module, module[:30]))),
		"neither SPIR-V nor zstd at byte 4096":    hostWith(entrySection("sycl-spir64", aligned(4096, module, []byte("junk")))),
		"sycl-spir64: truncated zstd data":        syclBinary(compress(withZstd, module)[:20]),
	} {
		refuses(t, data, want)
	}
}

func TestEveryTruncationOfABundleIsRefused(t *testing.T) {
	plain := hipBundle("k")
	for _, data := range [][]byte{plain, ccob(1, withZlib, plain), ccob(1, withZstd, plain), ccob(2, withZlib, plain), ccob(3, withZstd, plain)} {
		for size := len("__CLANG_OFFLOAD_BUNDLE__"); size < len(data); size++ {
			refuses(t, data[:size], "truncated")
		}
	}
}
