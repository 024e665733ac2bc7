package conformance

import (
	"errors"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// mixedModule has the kernel "good", and one that the device can't run for each reason that it returns.
func mixedModule() (code []byte, reasons map[string]string) {
	a := &assembly{}
	a.declare(`OpCapability Pipes
		OpCapability DeviceEnqueue
		OpEntryPoint Kernel %piped "pipe"
		OpName %helper "helper"
		OpDecorate %intrinsic LinkageAttributes "llvm.genx.rdtsc" Import
		OpDecorate %elsewhere LinkageAttributes "elsewhere" Import
		%pipe = OpTypePipe 0
		%queue = OpTypeQueue
		%takesPipe = OpTypeFunction %void %pipe
		%slot = OpTypePointer CrossWorkgroup %bytes
		%address = OpConstantFunctionPointerINTEL %bytes %helper
		%table = OpVariable %slot CrossWorkgroup %address
		%length = OpConstant %i32 1000000000
		%huge = OpTypeArray %i8 %length
		%hugePointer = OpTypePointer Workgroup %huge
		%tile = OpVariable %hugePointer Workgroup`)
	a.do(`%intrinsic = OpFunction %void None %proc
		OpFunctionEnd
		%elsewhere = OpFunction %void None %proc
		OpFunctionEnd
		%helper = OpFunction %void None %proc
		%helper.body = OpLabel
		%q = OpGetDefaultQueue %queue
		OpReturn
		OpFunctionEnd
		%piped = OpFunction %void None %takesPipe
		%from = OpFunctionParameter %pipe
		%piped.body = OpLabel
		OpReturn
		OpFunctionEnd`)
	a.kernel("call", func(params) {
		a.op("FunctionCall", "void", "%elsewhere") // which only this kernel needs, so the link doesn't
		a.op("FunctionCall", "void", "%helper")
	})
	a.kernel("table", func(params) { a.op("FunctionPointerCallINTEL", "void", a.op("Load", "bytes", "%table")) })
	a.kernel("intrinsic", func(params) { a.op("FunctionCall", "void", "%intrinsic") })
	a.kernel("memory", func(params) { a.do("OpStore %tile %one") })
	a.kernel("good", func(p params) {
		a.do("OpStore", a.at(p.out, "i32", a.builtin("GlobalInvocationId", 0)), "%three")
	})
	return a.bytes(), map[string]string{
		"pipe":      "a value of OpTypePipe is not supported by the CPU device",
		"call":      `in function "helper": OpGetDefaultQueue at byte`,
		"table":     `in function "helper": OpGetDefaultQueue at byte`,
		"intrinsic": `"llvm.genx.rdtsc": this built-in function is not supported by the CPU device`,
		"memory":    "work-group variables are over the CPU device's limit",
	}
}

func nativeBinary(t *testing.T, code []byte) []byte {
	t.Helper()
	p, err := plugin.Open()
	testenv.Check(t, err)
	defer func() { testenv.Check(t, p.Close()) }()
	d, err := p.Device(plugin.CPU)
	testenv.Check(t, err)
	images, err := image.Parse(code)
	testenv.Check(t, err)
	binary, err := d.Build(images[0])
	testenv.Check(t, err)
	return binary
}

func TestWhatTheDeviceLacksFailsOnlyTheKernelsThatReachIt(t *testing.T) {
	code, reasons := mixedModule()
	for how, code := range map[string][]byte{"built": code, "cached": code, "saved": nativeBinary(t, code)} {
		p := widest.build(t, code)
		expectWords(t, p, "good", func(int) int { return 3 })
		for kernel, reason := range reasons {
			_, err := runner.Once(p, small(kernel, 1))
			expectError(t, err, reason)
			if !errors.As(err, new(*device.BuildError)) || !strings.Contains(p.Log(), `kernel "`+kernel+`" can't run: `) {
				t.Errorf("%s: %v is no BuildError, or is not in the log:\n%s", how, err, p.Log())
			}
		}
	}
}

func TestAMalformedKernelFailsItsModuleOnlyIfNoOtherIsLeft(t *testing.T) {
	const reason = "is not a block of this function"
	a := &assembly{}
	a.kernel("bad", func(params) { a.do("OpBranch %one\n%after = OpLabel") })
	_, err := widest.tryBuild(t, a.bytes())
	expectError(t, err, reason)

	a.kernel("good", func(params) {})
	_, err = runner.Once(widest.build(t, a.bytes()), small("bad", 1))
	expectError(t, err, reason)
}
