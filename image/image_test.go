package image_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func parse(t testing.TB, data []byte) []*image.Image {
	t.Helper()
	images, err := image.Parse(data)
	testenv.Check(t, err)
	return images
}

func equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func kernelNames(images ...*image.Image) (names []string) {
	for _, img := range images {
		for _, k := range img.Kernels {
			names = append(names, k.Name)
		}
	}
	return names
}

var orderKernels = []string{"scale", "spirv$device$init", "spirv$device$fini"}

func TestLLVMsContainersYieldTheModuleThatWentIn(t *testing.T) {
	module := testenv.Fixture(t, "images/order.O2.spv")
	for name, want := range map[string]string{
		"order.O2.spv":     "[] spirv64",
		"order.oneomp.elf": "[ONEOMP ELF] spirv64-intel",
		"order.v1.offload": "[OffloadBinary v1] spirv64-intel",
		"order.v2.offload": "[OffloadBinary v2] spirv64-intel",
		"order.host.o":     "[.llvm.offloading of x86_64 object OffloadBinary v1] spirv64-intel",
	} {
		images := parse(t, testenv.Fixture(t, "images/"+name))
		img := images[0]
		equal(t, name, want, fmt.Sprint(img.Containers, " ", img.Triple))
		equal(t, name, orderKernels, kernelNames(images...))
		if img.Format != image.SPIRV || !bytes.Equal(img.Data, module) {
			t.Errorf("%s: its %s differs from order.O2.spv", name, img.Format)
		}
	}
}

func TestBigEndianSPIRVComesOutLittleEndian(t *testing.T) {
	little := testenv.Fixture(t, "images/hello.spv")
	big := slices.Clone(little)
	for word := range slices.Chunk(big, 4) {
		slices.Reverse(word)
	}
	equal(t, "images", parse(t, little), parse(t, big))
}

func TestParametersAndGlobalsFollowTheSource(t *testing.T) {
	img := parse(t, testenv.Fixture(t, "programs/basics.O2.spv"))[0]
	got := map[string]string{}
	for _, k := range img.Kernels {
		got[k.Name] = ""
		for _, p := range k.Params {
			got[k.Name] += fmt.Sprintf("%s/%d ", p.Kind, p.Size)
		}
		if k.Params == nil {
			t.Errorf("the parameters of %s are unknown", k.Name)
		}
	}
	for name, want := range map[string]string{
		"scalars":    "pointer/8 integer/1 integer/2 integer/4 integer/8 float/4 float/8 ",
		"composites": "pointer/8 composite/16 composite/16 ",
		"reverse":    "pointer/8 local/8 ",
	} {
		equal(t, name, want, got[name])
	}
	equal(t, "globals", []image.Global{{Name: "counter", Type: "i32", Size: 4}}, img.Globals)
}

func TestLinkedHostBinariesYieldTheImagesOfEveryObject(t *testing.T) {
	dir := t.TempDir()
	var sources []string
	for i, name := range []string{"first", "second"} {
		// LLVM 22 nests a ONEOMP ELF in the OffloadBinary, and LLVM 23 another OffloadBinary.
		inner := [][]byte{oneOMP(entry{payload: kernelNamed(name)}), offload(2, entry{kind: 6, payload: kernelNamed(name)})}[i]
		path := filepath.Join(dir, name)
		testenv.Check(t, os.WriteFile(path, offload(i+1, entry{kind: 1, payload: inner}), 0o600))
		text := fmt.Sprintf(".section .llvm.offloading,\"a\"\n.balign 64\n.incbin %q\n.globl %[2]s\n%[2]s:\n", path, []string{"main", "other"}[i])
		testenv.Check(t, os.WriteFile(path+".s", []byte(text), 0o600))
		sources = append(sources, path+".s")
	}
	for flag, kind := range map[string]string{"-r": "object", "-pie": "executable", "-no-pie": "executable", "-shared": "shared library"} {
		out := filepath.Join(dir, "out")
		if log, err := exec.Command("gcc", append(sources, flag, "-o", out)...).CombinedOutput(); err != nil {
			t.Fatalf("gcc: %v\n%s", err, log)
		}
		images, err := image.ReadFile(out)
		testenv.Check(t, err)
		equal(t, flag, []string{"first", "second"}, kernelNames(images...))
		equal(t, flag, []string{"OffloadBinary v1", "ONEOMP ELF"}, images[0].Containers[1:])
		if !strings.HasSuffix(images[0].Containers[0], kind) {
			t.Errorf("%s: got %q; want a %s", flag, images[0].Containers[0], kind)
		}
	}
}

func TestOtherVendorsImagesArePassedOver(t *testing.T) {
	images := parse(t, offload(2,
		entry{kind: 3, payload: []byte("cubin")},
		entry{flags: 1, payload: kernelNamed("metadata")},
		entry{kind: 6, strings: keys{"triple": "spirv64-amd-amdhsa"}, payload: kernelNamed("amd")},
		entry{kind: 0, payload: kernelNamed("ours")},
		entry{kind: 1, payload: elftest.Build(elf.EM_X86_64)},
	))
	equal(t, "kernels", []string{"ours"}, kernelNames(images...))
}

func TestNativeBinariesListWhatTheirFormatRecords(t *testing.T) {
	zebin := testenv.Fixture(t, "images/order.tgllp.zebin")
	withoutSPIRV := bytes.Replace(zebin, le.AppendUint32(nil, 0xff000009), le.AppendUint32(nil, uint32(elf.SHT_PROGBITS)), 1)
	for name, c := range map[string]struct {
		data            []byte
		params, globals bool
	}{
		"zebin":                {zebin, true, true},
		"zebin without SPIR-V": {withoutSPIRV, false, true},
		"patch tokens":         {testenv.Fixture(t, "images/order.tgllp.nosymtab.elf"), false, false},
	} {
		img := parse(t, c.data)[0]
		equal(t, name, orderKernels, kernelNames(img))
		equal(t, name+": format", image.Native, img.Format)
		equal(t, name+": data", true, bytes.Equal(c.data, img.Data))
		equal(t, name+": parameters", c.params, img.Kernels[0].Params != nil)
		equal(t, name+": stripped", !c.globals, img.Stripped)
		equal(t, name+": trace", c.globals, slices.ContainsFunc(img.Globals, func(g image.Global) bool { return g.Name == "trace" && g.Size == 32 }))
	}
}

// leaf is the information that the containers give about one module.
type leaf struct{ Kernel, Triple, Arch, Compile, Link string }

// drawFile draws a random file with containers nested up to depth levels, and returns the modules that it
// should yield. If several containers give a value for the same key, the innermost wins.
func drawFile(t *rapid.T, depth int, outer leaf) (data []byte, want []leaf) {
	text := rapid.StringMatching(`[^\x00]{0,12}`)
	shape := "module"
	if depth > 0 {
		shape = rapid.SampledFrom([]string{"module", "v1", "v2", "oneomp", "host"}).Draw(t, "shape")
	}
	if shape == "module" {
		outer.Kernel = text.Draw(t, "kernel")
		outer.Triple = last("spirv64", outer.Triple)
		return kernelNamed(outer.Kernel), []leaf{outer}
	}
	var entries []entry
	for range rapid.IntRange(1, 3).Draw(t, "entries") {
		e := entry{strings: keys{"compile-opts": text.Draw(t, "compile"), "link-opts": text.Draw(t, "link")}}
		inner := outer
		if shape == "oneomp" {
			inner.Triple = last("spirv64-intel", outer.Triple)
		} else {
			e.strings["triple"] = rapid.SampledFrom([]string{"", "spirv64-unknown-unknown"}).Draw(t, "triple")
			e.strings["arch"] = text.Draw(t, "arch")
		}
		inner.Triple = last(inner.Triple, e.strings["triple"])
		inner.Arch = last(inner.Arch, e.strings["arch"])
		inner.Compile = last(inner.Compile, e.strings["compile-opts"])
		inner.Link = last(inner.Link, e.strings["link-opts"])
		var leaves []leaf
		e.payload, leaves = drawFile(t, depth-1, inner)
		entries = append(entries, e)
		want = append(want, leaves...)
		data = append(append(data, offload(1, e)...), make([]byte, rapid.IntRange(0, 9).Draw(t, "padding"))...)
	}
	switch shape {
	case "v2":
		data = offload(2, entries...)
	case "oneomp":
		data = oneOMP(entries...)
	case "host":
		data = hostObject(data)
	}
	return data, want
}

func last(a, b string) string {
	if b != "" {
		return b
	}
	return a
}

func TestContainersRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data, want := drawFile(t, 3, leaf{})
		images, err := image.Parse(data)
		var got []leaf
		for _, img := range images {
			got = append(got, leaf{img.Kernels[0].Name, img.Triple, img.Arch, img.CompileOptions, img.LinkOptions})
			if !bytes.Equal(img.Data, kernelNamed(img.Kernels[0].Name)) {
				t.Fatalf("the module of %q changed", img.Kernels[0].Name)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatalf("%v (-want +got):\n%s", err, diff)
		}
	})
}
