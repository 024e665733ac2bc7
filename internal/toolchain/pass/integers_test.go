package pass_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
)

var oddPrograms = flag.Uint64("odd-programs", 2, "how many random programs of odd-width integers to try")

// The expected values come from the same IR compiled by LLVM's x86 back end, which shares no code with the
// plugin.
func TestRandomProgramsOfOddWidthsAgreeWithTheHost(t *testing.T) {
	compilers := map[string]string{"clang22": "clang-22", "clang23": testenv.ToolPath("clang23", "bin", "clang")}
	for name, clang := range compilers {
		if _, err := exec.LookPath(clang); err != nil {
			testenv.Missing(t, name)
		}
	}
	t.Setenv(settings.CacheSize, "0")
	folder := filepath.Join(zetest.Make(t, "clang"), "clang")
	device, err := runner.Ours()
	testenv.Check(t, err)
	defer func() { testenv.Check(t, device.Close()) }()

	for seed := range *oddPrograms {
		text, stored := randomOddProgram(seed, 54, (seed+seed/2)%2 == 0)
		input := oddInput(seed)
		size := records * slotSize * len(stored)
		want := runOnHost(t, folder, strings.Replace(text, "CONVENTION", "", 1), input, size)
		for name, clang := range compilers {
			t.Run(fmt.Sprintf("%d/%s", seed, name), func(t *testing.T) {
				source := []byte(strings.Replace(text, "CONVENTION", "spir_kernel", 1))
				image := filepath.Join(folder, "k.spv")
				pipe(t, source, clang, "--config="+filepath.Join(folder, "opencl.cfg"), "-fno-crash-diagnostics", "-w", "-O2", "-x", "ir", "-c", "-", "-o", image)
				pipe(t, nil, testenv.ToolPath("clang23", "bin", "spirv-val"), image)
				code, err := os.ReadFile(image)
				testenv.Check(t, err)
				program, err := device.Build(code)
				testenv.Check(t, err)
				one := [3]int{1, 1, 1}
				got, err := runner.Once(program, runner.Job{Kernel: "k", Groups: one, GroupSize: one, Args: []runner.Arg{{Buffer: make([]byte, size)}, {Buffer: input}}})
				testenv.Check(t, err)
				for at := 0; at < size; at += slotSize {
					if got, want := got[at:at+slotSize], want[at:at+slotSize]; !bytes.Equal(got, want) {
						t.Fatalf("record %d: %s gave %x; want %x", at/slotSize/len(stored), stored[at/slotSize%len(stored)], got, want)
					}
				}
			})
		}
	}
}

// oddInput returns random bytes mixed with runs of zeros and of ones, so that carries propagate across words.
func oddInput(seed uint64) (input []byte) {
	r := rand.New(rand.NewPCG(seed, 1))
	for len(input) < records*inputSize {
		input = append(input, bytes.Repeat([]byte{byte(-r.IntN(2))}, r.IntN(2)*r.IntN(20))...)
		for range r.IntN(10) {
			input = append(input, byte(r.Uint32()))
		}
	}
	return input[:records*inputSize]
}

func runOnHost(t *testing.T, folder, text string, input []byte, size int) []byte {
	text += fmt.Sprintf(`
		@input = addrspace(1) global [%d x i8] zeroinitializer
		@output = addrspace(1) global [%d x i8] zeroinitializer
		declare i64 @read(i32, ptr addrspace(1), i64)
		declare i64 @write(i32, ptr addrspace(1), i64)
		define i32 @main() {
			call i64 @read(i32 0, ptr addrspace(1) @input, i64 %[1]d)
			call void @k(ptr addrspace(1) @output, ptr addrspace(1) @input)
			call i64 @write(i32 1, ptr addrspace(1) @output, i64 %[2]d)
			ret i32 0
		}`, len(input), size)
	program := filepath.Join(folder, "host")
	pipe(t, []byte(text), "clang-22", "-w", "-x", "ir", "-", "-o", program)
	return pipe(t, input, program)
}

// pipe runs a program, and returns its output.
func pipe(t *testing.T, input []byte, program string, args ...string) []byte {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%.600s", cmd, err, &log)
	}
	return output
}
