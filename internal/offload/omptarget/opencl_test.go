package omptarget

import (
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
)

func testExitOnOpenCL(t *testing.T, c toolchain) {
	program := c.build(t, "exit_opencl.cpp")
	for _, runtime := range clpeer.Runtimes {
		t.Run(runtime, func(t *testing.T) {
			words := append(clpeer.Environment(t, runtime), "ZEOFFLOAD_DEVICE=opencl", "OMP_DEFAULT_DEVICE=0", program)
			run(t, words...).prints(t, "constructed with 14\ndestructed with 3\n")
		})
	}
}
