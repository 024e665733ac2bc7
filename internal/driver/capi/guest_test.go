package capi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// guestKernels are those of testdata/guest.c.
const guestKernels = spvtest.Preamble + `
OpEntryPoint Kernel %count "count"
OpEntryPoint Kernel %square "square"
OpEntryPoint Kernel %print "print"
OpDecorate %gid BuiltIn GlobalInvocationId
%ids = OpTypeVector %i64 3
%input = OpTypePointer Input %ids
%gid = OpVariable %input Input
%local = OpTypePointer Workgroup %i32
%kernel = OpTypeFunction %void %ptr %local
%two = OpConstant %i32 2
%words = OpTypeArray %i32 %two
%constant = OpTypePointer UniformConstant %words
%conversion = OpConstant %i32 0x66322e25
%newline = OpConstant %i32 10
%text = OpConstantComposite %words %conversion %newline
%format = OpVariable %constant UniformConstant %text
%nineEighths = OpConstant %f32 0x3f900000

%count = OpFunction %void None %kernel
%total = OpFunctionParameter %ptr
%step = OpFunctionParameter %local
%countEntry = OpLabel
OpStore %step %one 1
%by = OpLoad %i32 %step 1
%old = OpLoad %i32 %total
%new = OpIAdd %i32 %old %by
OpStore %total %new
OpReturn
OpFunctionEnd

%square = OpFunction %void None %kernel
%values = OpFunctionParameter %ptr
%squareLocal = OpFunctionParameter %local
%squareEntry = OpLabel
%xyz = OpLoad %ids %gid
%x = OpCompositeExtract %i64 %xyz 0
%at = OpPtrAccessChain %ptr %values %x
%bits = OpLoad %i32 %at
%value = OpBitcast %f32 %bits
%product = OpFMul %f32 %value %value
%result = OpBitcast %i32 %product
OpStore %at %result
OpReturn
OpFunctionEnd

%print = OpFunction %void None %kernel
%printGlobal = OpFunctionParameter %ptr
%printLocal = OpFunctionParameter %local
%printEntry = OpLabel
%status = OpExtInst %i32 %std printf %format %nineEighths
OpReturn
OpFunctionEnd`

// testGuest takes the folder of the driver's libraries.
func testGuest(t *testing.T, dir string) {
	program, kernels := filepath.Join(dir, "guest"), filepath.Join(dir, "guest.spv")
	testenv.Check(t, os.WriteFile(kernels, spvtest.Assemble(guestKernels), 0o600))
	if out, err := exec.Command("gcc", "-Wall", "-Werror", "-o", program, "testdata/guest.c", "-lze_loader", "-lm").CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	run := func(t *testing.T, name, want string, environment ...string) (stderr string) {
		var log strings.Builder
		cmd := exec.Command(program, kernels, name)
		cmd.Env = slices.Concat(os.Environ(), environment, []string{"ZE_ENABLE_ALT_DRIVERS=" + filepath.Join(dir, "libze_cpu.so")})
		cmd.Stderr = &log
		if out, err := cmd.Output(); err != nil || string(out) != want+"done\n" {
			t.Errorf("the program ended with %v, and printed\n%s%s", err, out, &log)
		}
		return log.String()
	}
	t.Run("every wait reports a fault, whose reason is printed once", func(t *testing.T) {
		want := strings.Repeat("zeoffload: kernel \"count\": invalid memory access at address 0\n", 4)
		if got := run(t, "faults", ""); got != want {
			t.Errorf("standard error has\n%swant\n%s", got, want)
		}
	})
	t.Run("checks know the work-group arguments in a regular list", func(t *testing.T) { run(t, "regular-lists", "", "ZEOFFLOAD_CHECK=1") })
	t.Run("the floating-point modes of kernels and host are apart", func(t *testing.T) { run(t, "floats", "") })
	t.Run("an extension structure is honoured or refused", func(t *testing.T) { run(t, "extensions", "") })
	t.Run("printf ignores the host's locale and rounding", func(t *testing.T) {
		define := exec.Command("localedef", "-c", filepath.Join(dir, "comma"))
		define.Stdin = strings.NewReader("LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n")
		log, _ := define.CombinedOutput() // it fails for the other categories, and writes this one
		if _, err := os.Stat(filepath.Join(dir, "comma", "LC_NUMERIC")); err != nil {
			testenv.Missing(t, "localedef and its character maps (locales): "+string(log))
		}
		run(t, "locale", "1.12\nhost 1,13\n", "LOCPATH="+dir)
	})
}
