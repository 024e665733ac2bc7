package spirv_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func kernelOf(params string) string {
	return strings.Replace(emptyKernel, "%entry =", params+"\n%entry =", 1)
}

func TestTheLargestIDCostsNoMoreThanTheSmallest(t *testing.T) {
	data := module("OpName 4194303 \"far\"\nOpTypeBool 4194303")
	testenv.InProportion(t, len(data), func() {
		m, err := spirv.Parse(data)
		testenv.Check(t, err)
		if name := m.Name(4194303); name != "far" {
			t.Errorf("its name is %q", name)
		}
	})
}

func TestTypesNestTo255InWhateverOrderTheyAreUsed(t *testing.T) {
	chain := "%t0 = OpTypeInt 8 0\n" + repeat(256, "%%t%[2]s = OpTypeStruct %%t%[1]s")
	mustList(t, module(chain+kernelOf("%a = OpFunctionParameter %t255")))
	refuses(t, module(chain+kernelOf("%a = OpFunctionParameter %t256")), "deeper than 255")
	refuses(t, module(chain+kernelOf("%a = OpFunctionParameter %t200\n%b = OpFunctionParameter %t256")), "deeper than 255")
}

func TestRepeatedNamesAndDecorationsAreNoFault(t *testing.T) {
	notes := repeat(2000, "OpName %%a \"a%[1]s\"\nOpDecorate %%a Alignment 4")
	if name := mustList(t, module(notes+kernelOf("%a = OpFunctionParameter %i32"))).Kernels[0].Params[0].Name; name != "a0" {
		t.Errorf("the parameter is %q; want its first name", name)
	}
	refuses(t, module(repeat(1025, "OpDecorate %%one Alignment %[1]s")), "over 1024 names and decorations")
}

func TestSharingCannotMultiplyTheWork(t *testing.T) {
	long := fmt.Sprintf("%q", strings.Repeat("n", 60_000))
	params := repeat(1000, "%%a%[1]s = OpFunctionParameter %%p")
	for name, c := range map[string]struct{ text, want string }{
		"one function": {"%p = OpTypeBool" + kernelOf(params) + repeat(1000, `OpEntryPoint Kernel %%k "%[1]s"`), "out of all proportion"},
		"one linkage name": {"%g = OpDecorationGroup\nOpDecorate %g LinkageAttributes " + long + " Export\n" +
			repeat(1000, "OpGroupDecorate %%g %%v%[1]s\n%%v%[1]s = OpVariable %%ptr CrossWorkgroup"), "out of all proportion"},
		"one type name":   {"%s = OpTypeStruct %i8\n%p = OpTypePointer CrossWorkgroup %s\nOpName %s " + long + kernelOf(params), ""},
		"one broken type": {"%s = OpTypeStruct" + strings.Repeat(" %i8", 10_000) + " %s2\n%p = OpTypePointer CrossWorkgroup %s" + kernelOf(params), ""},
	} {
		t.Run(name, func(t *testing.T) {
			data := module(c.text)
			testenv.InProportion(t, len(data), func() {
				if c.want == "" {
					mustList(t, data)
				} else {
					refuses(t, data, c.want)
				}
			})
		})
	}
}

func TestMemoryGrowsLinearly(t *testing.T) {
	testenv.Linear(t, 40, func(n int) func() {
		data := spvtest.Logging(strings.Fields(repeat(n, "__init_array_object_f%[1]s_101")))
		return func() { mustList(t, data) }
	})
}

func TestAModuleOverTheLimitIsRefusedUnread(t *testing.T) {
	data := make([]byte, 1<<30+4) // it takes no memory until it is touched
	copy(data, module(emptyKernel))
	testenv.InProportion(t, 0, func() { refuses(t, data, "the limit is 1073741824") })
}
