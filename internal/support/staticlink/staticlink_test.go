package staticlink

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func TestAnOrdinaryProgramIsNotStatic(t *testing.T) {
	if IsStatic() {
		t.Error("the test program is taken to be statically linked")
	}
}

const gamma = spvtest.Preamble + `
OpEntryPoint Kernel %gamma "gamma"
%floats = OpTypePointer CrossWorkgroup %f32
%signature = OpTypeFunction %void %floats
%gamma = OpFunction %void None %signature
%p = OpFunctionParameter %floats
%entry = OpLabel
%x = OpLoad %f32 %p
%y = OpExtInst %f32 %std tgamma %x
OpStore %p %y
OpReturn
OpFunctionEnd`

func TestAStaticProgramGetsTheCPUDevice(t *testing.T) {
	dir := t.TempDir()
	program, image := filepath.Join(dir, "zeoffload"), filepath.Join(dir, "gamma.spv")
	testenv.Check(t, os.WriteFile(image, spvtest.Assemble(gamma), 0o600))
	expect := func(want string, words ...string) {
		t.Helper()
		out, err := exec.Command(words[0], words[1:]...).CombinedOutput()
		if err != nil || !regexp.MustCompile(want).Match(out) {
			t.Fatalf("%v ended with %v, and printed\n%s\nwant %q", words, err, out, want)
		}
	}
	expect("", "go", "build", "-ldflags=-s -linkmode=external -extldflags=-static", "-o", program, testenv.Path("cmd", "zeoffload"))
	expect("a statically linked program can't open", program, "devices")
	const factorial = `= (120(\.0000\d+)?|119\.9999\d+)\n` // 5!, to within a float's rounding
	run := []string{program, "run", image, "--kernel", "gamma", "--arg", "f32[]=6"}
	expect(factorial, run...)

	// Simulate another machine, where the system's C library is not the one that the program was linked with.
	for _, name := range []string{"libc.so.6", "libm.so.6"} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte("no library"), 0o600))
	}
	expect(factorial, append([]string{"env", "LD_LIBRARY_PATH=" + dir}, run...)...) // this load hits the cache; gcc would need the real library
}
