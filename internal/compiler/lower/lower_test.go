package lower

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// testTarget is not the CPU. Its arguments are 16 bytes apart, and its work-items run in parallel.
var testTarget = Target{
	Name: "the test device", SubgroupSize: 1, MaxSubgroupSize: 32, MaxLocalSize: 64, MaxDataSize: 64,
	ArgOffsets: func(params []spirv.Param) (offsets []uint64) {
		for i := range params {
			offsets = append(offsets, 16*uint64(i))
		}
		return offsets
	},
}

// lowerKernel lowers a module whose kernel takes (global int *p, int n).
func lowerKernel(t *testing.T, target Target, declarations, body string) (*ir.Module, error) {
	t.Helper()
	src, err := spirv.Parse(spvtest.Assemble(spvtest.Preamble + `
		OpEntryPoint Kernel %k "k"
		%two = OpConstant %i32 2
		%signature = OpTypeFunction %void %ptr %i32
		` + declarations + `
		%k = OpFunction %void None %signature
		%p = OpFunctionParameter %ptr
		%n = OpFunctionParameter %i32
		%entry = OpLabel
		` + body + `
		OpReturn
		OpFunctionEnd`))
	testenv.Check(t, err)
	face, err := src.Interface()
	testenv.Check(t, err)
	m, err := Module(Link{Units: []Unit{{Source: src, Interface: face}}}, target)
	if err != nil {
		return nil, err
	}
	testenv.Check(t, m.Verify())
	return m, m.Kernels[0].Refusal
}

// Each row is SPIR-V and the IR that it should become.
func TestInstructions(t *testing.T) {
	for name, c := range map[string]struct{ declarations, spirv, ir string }{
		"an access chain is arithmetic on bytes": {"", `
			%q = OpPtrAccessChain %ptr %p %n
			OpStore %q %one 2 4`, `
			%long:i64 = sconvert %n
			%bytes:i64 = mul %long, 4:i64
			%q:ptr = ptradd %p, %bytes
			store[align=4] %q, 1:i32`},
		"a vector is taken apart": {"%pair = OpTypeVector %i32 2", `
			%v = OpCompositeConstruct %pair %n %two
			%w = OpIMul %pair %v %v
			OpStore %p %w`, `
			%square:i32 = mul %n, %n
			store %p, %square
			%second:ptr = ptradd %p, 4:i64
			store %second, 4:i32`},
		"a phi is a block parameter": {"", `
			%big = OpSGreaterThan %bool %n %one
			OpBranchConditional %big %then %join
			%then = OpLabel
			OpBranch %join
			%join = OpLabel
			%x = OpPhi %i32 %two %then %n %entry
			OpStore %p %x`, `
			%big:bool = slt 1:i32, %n
			branch %big, then, join(%n)
		then:
			jump join(2:i32)
		join(%x:i32):
			store %p, %x`},
		"a built-in is a query": {`
			OpDecorate %index BuiltIn GlobalInvocationId
			%input = OpTypePointer Input %i64
			%index = OpVariable %input Input`, `
			%id = OpLoad %i64 %index
			OpStore %p %id`, `
			%id:i64 = query[global_id x]
			store %p, %id`},
		"a mistyped operand is converted": {"", `
			%f = OpFAdd %f32 %n %n
			OpStore %p %f`, `
			%a:f32 = bitcast %n
			%b:f32 = bitcast %n
			%f:f32 = fadd %a, %b
			store %p, %f`},
		"compare-exchange has the comparator before the replacement": {"", `
			%old = OpAtomicCompareExchange %i32 %p %one %zero %zero %n %two`, `
			%old:i32 = atomic_cas %p, 2:i32, %n`},
	} {
		t.Run(name, func(t *testing.T) {
			m, err := lowerKernel(t, testTarget, c.declarations, c.spirv)
			testenv.Check(t, err)
			irtest.Expect(t, m.Kernels[0].Func, `func f0 name="\"k\""
				prologue(%p:ptr, %n:i32):
					jump entry
				entry:`+c.ir+"\nreturn")
		})
	}
}

func TestAUseThatItsDefinitionDoesNotDominateGoesThroughAVariable(t *testing.T) {
	m, err := lowerKernel(t, testTarget, "", `
		%odd = OpIEqual %bool %n %one
		OpBranchConditional %odd %then %join
		%then = OpLabel
		%x = OpIAdd %i32 %n %n
		OpBranch %join
		%join = OpLabel
		OpStore %p %x`)
	testenv.Check(t, err)
	irtest.Expect(t, m.Kernels[0].Func, `func f0 name="\"k\""
		slot x size=4 align=64
	prologue(%p:ptr, %n:i32):
		jump entry
	entry:
		%odd:bool = eq %n, 1:i32
		branch %odd, then, join
	then:
		%x:i32 = add %n, %n
		store &x, %x
		jump join
	join:
		%last:i32 = load &x
		store %p, %last
		return`)
}

func TestTheTargetLaysOutTheArguments(t *testing.T) {
	m, err := lowerKernel(t, testTarget, "", "")
	testenv.Check(t, err)
	if got := m.Kernels[0].Args; !slices.Equal(got, []ir.Arg{{Offset: 0}, {Offset: 16}}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlySerialGroupsDoWithoutAFence(t *testing.T) {
	for serial, want := range map[bool]int{true: 0, false: 1} {
		target := testTarget
		target.SerialGroups = serial
		m, err := lowerKernel(t, target, "", "OpControlBarrier %two %two %zero")
		testenv.Check(t, err)
		if f := m.Kernels[0].Func; len(irtest.Find(f, ir.Fence)) != want || !f.Has(ir.Barrier) {
			t.Errorf("with SerialGroups %v:\n%v", serial, f)
		}
	}
}

// imported declares a function %f.
func imported(name string) string {
	return `OpDecorate %f LinkageAttributes "` + name + `" Import
		%f = OpFunction %void None %proc
		OpFunctionEnd`
}

func TestARefusalNamesTheTargetAndItsLimit(t *testing.T) {
	array := func(class string) string {
		return `%length = OpConstant %i32 17
			%array = OpTypeArray %i32 %length
			%pointer = OpTypePointer ` + class + ` %array
			%v = OpVariable %pointer ` + class
	}
	for want, c := range map[string]struct{ declarations, body string }{
		"work-group variables are over the test device's limit of 64 bytes": {array("Workgroup"), "OpStore %v %one"},
		"image's variables are over the test device's limit of 64 bytes":    {array("CrossWorkgroup"), "OpStore %v %one"},
		"sub-groups of 64; the test device has powers of two up to 32":      {"OpExecutionMode %k 35 64", ""}, // SubgroupSize
		"collectives are not supported by the test device":                  {"", "%sum = OpGroupIAdd %i32 %two 0 %n"},
		": not supported by the test device":                                {"", "%d = OpDPdx %f32 %n"},
	} {
		if _, err := lowerKernel(t, testTarget, c.declarations, c.body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestTheKernelThatRunsConstructorsAnnouncesEach(t *testing.T) {
	m, err := lowerKernel(t, testTarget, `
		OpEntryPoint Kernel %init "spirv$device$init"
		OpDecorate %entry0 LinkageAttributes "__init_array_object_f_65535" Export
		%address = OpConstantFunctionPointerINTEL %ptr %f
		%table = OpTypePointer CrossWorkgroup %ptr
		%entry0 = OpVariable %table CrossWorkgroup %address
		%f = OpFunction %void None %proc
		%f.body = OpLabel
		OpReturn
		OpFunctionEnd
		%init = OpFunction %void None %proc
		%init.body = OpLabel
		%r = OpFunctionPointerCallINTEL %void %address
		OpReturn
		OpFunctionEnd`, "")
	testenv.Check(t, err)
	i := slices.IndexFunc(m.Kernels, func(k *ir.Kernel) bool { return k.Once && k.Constructs })
	if i < 0 || len(m.Structors) != 1 {
		t.Fatalf("got:\n%v", m)
	}
	if want := fmt.Sprintf("host[enter] &f%d\n  call_indirect &f%[1]d\n", m.Structors[0].ID); !strings.Contains(m.Kernels[i].Func.String(), want) {
		t.Errorf("%q is not in:\n%v", want, m)
	}
}

func TestAnImportThatNothingSuppliesIsNamed(t *testing.T) {
	_, err := lowerKernel(t, testTarget, imported("elsewhere"), "%r = OpFunctionCall %void %f")
	var names Unresolved
	if !errors.As(err, &names) || !slices.Equal(names, Unresolved{"elsewhere"}) {
		t.Errorf("got %v", err)
	}
}

func TestAnExternsSymbolReadsBack(t *testing.T) {
	want := Extern{Unit: 2, Global: 13, Function: "a_b \"c\"\xff"}
	if got, ok := ParseExtern(want.symbol()); !ok || got != want {
		t.Errorf("got %+v", got)
	}
	if got, ok := ParseExtern("memcpy"); ok {
		t.Errorf("memcpy is %+v", got)
	}
}
