package plugin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/support/private"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
	"github.com/zeoffload/zeoffload/plugin"
)

// rewrite is what the driver of a vendor's libzeoffload.so does to a module for the CPU device.
func (r runner) rewrite(code []byte) ([]byte, string, error) {
	return private.API(r.plugin).DriverExtras(r.plugin).Rewrite(spec.ZeoffloadBackendCpu, 0, code)
}

// The library "counter" has a variable, which its function "bump" increments.
const counterLibrary = `
	OpDecorate %count LinkageAttributes "count" Export
	OpDecorate %bump LinkageAttributes "bump" Export
	%count = OpVariable %ptr CrossWorkgroup %zero
	%bump = OpFunction %void None %proc
	%entry = OpLabel
	%old = OpLoad %i32 %count
	%new = OpIAdd %i32 %old %one
	OpStore %count %new
	OpReturn
	OpFunctionEnd`

// The library "twice" calls bump twice.
const twiceLibrary = `
	OpDecorate %bump LinkageAttributes "bump" Import
	OpDecorate %twice LinkageAttributes "twice" Export
	%bump = OpFunction %void None %proc
	OpFunctionEnd
	%twice = OpFunction %void None %proc
	%entry = OpLabel
	%first = OpFunctionCall %void %bump
	%second = OpFunctionCall %void %bump
	OpReturn
	OpFunctionEnd`

// The kernel "read" calls twice, and stores count.
const countReader = `
	OpEntryPoint Kernel %read "read"
	OpDecorate %twice LinkageAttributes "twice" Import
	OpDecorate %count LinkageAttributes "count" Import
	%count = OpVariable %ptr CrossWorkgroup
	%single = OpTypeFunction %void %ptr
	%twice = OpFunction %void None %proc
	OpFunctionEnd
	%read = OpFunction %void None %single
	%out = OpFunctionParameter %ptr
	%entry = OpLabel
	%call = OpFunctionCall %void %twice
	%value = OpLoad %i32 %count
	OpStore %out %value
	OpReturn
	OpFunctionEnd`

func TestTheDriverGivesAModuleOneCopyOfEachLibrary(t *testing.T) {
	plain := newRunner(t)
	library := func(name, text string) plugin.Library {
		return plugin.Library{Name: name, Image: plain.parse(spvtest.Assemble(spvtest.Preamble + text))}
	}
	transformed := 0
	extended := newRunner(t, plugin.WithExtensions(plugin.Extension{
		Name:      "acme",
		Libraries: []plugin.Library{library("counter", counterLibrary), library("twice", twiceLibrary)},
		Transform: func(img *image.Image, on device.Properties) error {
			transformed++
			img.CompileOptions = fmt.Sprint("-for-", on.Type)
			return nil
		},
	}))
	code, options, err := extended.rewrite(spvtest.Assemble(spvtest.Preamble + countReader))
	check(t, err)
	if strings.TrimSpace(options) != "-for-cpu" || transformed != 3 {
		t.Errorf("the options are %q, after %d transforms; want -for-cpu, after 3", options, transformed)
	}
	out, err := device.Upload(plain.device, device.DeviceMemory, []int32{-1})
	check(t, err)
	plain.launch(plain.load(plain.parse(code)), "read", single, device.Pointer(out))
	plain.expect(out, 2)
}

func TestTheDriverRefusesALibraryWithConstructors(t *testing.T) {
	r := newRunner(t, libraries(t, "base", "scale"))
	_, _, err := r.rewrite(r.fixture("libraries/user.spv").Data)
	wantError(t, err, "library base has constructors or destructors")
}
