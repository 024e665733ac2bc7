package spirv_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

const emptyKernel = `
OpEntryPoint Kernel %k "k"
%k = OpFunction %void None %proc
%entry = OpLabel
OpReturn
OpFunctionEnd
`

func module(text string) []byte { return spvtest.Assemble(spvtest.Preamble + text) }

// list does what package image does with a module: it parses it and lists its interface.
func list(data []byte) (*spirv.Interface, error) {
	m, err := spirv.Parse(data)
	if err != nil {
		return nil, err
	}
	return m.Interface()
}

func mustList(t testing.TB, data []byte) *spirv.Interface {
	t.Helper()
	face, err := list(data)
	testenv.Check(t, err)
	return face
}

func refuses(t *testing.T, data []byte, want string) {
	t.Helper()
	if _, err := list(data); !errors.Is(err, errkind.ErrInvalidBinary) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want an invalid binary with %q", err, want)
	}
}

// repeat formats text once for each i from 0 to n-1. The format's first argument is i, and its second is i+1.
func repeat(n int, text string) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, text+"\n%.0[1]s%.0[2]s", number(i), number(i+1))
	}
	return out.String()
}

type number int

func (n number) String() string { return fmt.Sprint(int(n)) }

func withWord(data []byte, index int, word uint32) []byte {
	data = slices.Clone(data)
	binary.LittleEndian.PutUint32(data[4*index:], word)
	return data
}

func TestEitherByteOrderEncodesBackToTheCompilersBytes(t *testing.T) {
	for _, name := range []string{"images/order.O0.spv", "programs/objects.O2.spv", "programs/basics.O2.spv"} {
		little := testenv.Fixture(t, name)
		big := slices.Clone(little)
		for word := range slices.Chunk(big, 4) {
			slices.Reverse(word)
		}
		for _, data := range [][]byte{little, big, append(slices.Clone(little), make([]byte, 64)...)} {
			m, err := spirv.Parse(data)
			testenv.Check(t, err)
			if !bytes.Equal(m.Bytes(), little) {
				t.Errorf("%s, starting % x, changed", name, data[:4])
			}
		}
	}
}

func TestWhatHasNoMeaningIsRefusedByName(t *testing.T) {
	good := module(emptyKernel)
	export := "\nOpDecorate %v LinkageAttributes \"v\" Export\n%p = OpTypePointer CrossWorkgroup %t\n%v = OpVariable %p CrossWorkgroup\n"
	for want, data := range map[string][]byte{
		"the magic number is missing":        []byte("SPIR-V"),
		"the header alone takes 20":          good[:16],
		"not a whole number of words":        good[:len(good)-1],
		"version 2.0; expected 1.x":          withWord(good, 1, 2<<16),
		"at byte 20 has no length":           withWord(good, 5, uint32(spirv.OpCapability)),
		"OpCapability at byte 20 takes 4000": withWord(good, 5, 1000<<16|uint32(spirv.OpCapability)),
		"has no end":                         good[:len(good)-4],
		"ends before OpMemoryModel":          good[:28],
		"has 1 operands; expected at least":  module("OpStore %one"),
		"is defined twice":                   module("%one = OpConstant %i32 2"),
		"result id 4194304 is outside":       module("OpTypeBool 4194304"),
		"result id 0 is outside":             module("OpTypeBool 0\nOpCapability Kernel"),
		"has no OpFunctionEnd":               module("%f = OpFunction %void None %proc\n%g = OpFunction %void None %proc\nOpFunctionEnd"),
		`kernel "k" has no body`:             module(`OpEntryPoint Kernel %k "k"`),
		"is missing":                         module("%a = OpConstantFunctionPointerINTEL %ptr %gone"),
		"32-bit pointers":                    spvtest.Assemble("OpMemoryModel Physical32 OpenCL"),
		"shader (logical addressing)":        spvtest.Assemble("OpMemoryModel Logical 1"),
		"shader (execution model GLCompute)": module(strings.Replace(emptyKernel, "Kernel", "GLCompute", 1)),
		"contains itself":                    module("%t = OpTypeStruct %i32 %t" + export),
		"is not defined":                     module(export),
		"not an integer constant":            module("%t = OpTypeArray %i8 %void" + export),
		"are too many":                       module("%n = OpConstant %i64 0 0x10000\n%t = OpTypeArray %i8 %n" + export),
		"can't hold 0":                       module("%t = OpTypeVector %i8 0" + export),
	} {
		t.Run(want, func(t *testing.T) { refuses(t, data, want) })
	}
}

func TestAModuleCutAnywhereAfterItsFirstEntryPointIsRefused(t *testing.T) {
	data := testenv.Fixture(t, "images/hello.spv")
	m, err := spirv.Parse(data)
	testenv.Check(t, err)
	first := slices.IndexFunc(m.Insts, func(in spirv.Inst) bool { return in.Op == spirv.OpEntryPoint })
	for size := int(m.Insts[first].Offset) + 1; size < len(data); size++ {
		refuses(t, data[:size], "truncated SPIR-V")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(testenv.Fixture(f, "images/hello.spv"))
	f.Add(module(shapes))
	f.Add(module(linkages))
	f.Fuzz(func(t *testing.T, data []byte) {
		var err error
		testenv.InProportion(t, len(data), func() { _, err = list(data) })
		if err != nil {
			if !errors.Is(err, errkind.ErrInvalidBinary) {
				t.Fatalf("%v is of no kind", err)
			}
			return
		}
		m, _ := spirv.Parse(data)
		again, err := spirv.Parse(m.Bytes())
		if err != nil || !bytes.Equal(again.Bytes(), m.Bytes()) {
			t.Fatalf("the module doesn't survive encoding: %v", err)
		}
	})
}
