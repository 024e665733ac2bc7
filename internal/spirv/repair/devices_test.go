package repair_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// repaired returns a module as a driver would get it, and fails the test unless spirv-val accepts it.
func repaired(t *testing.T, code []byte) []byte {
	t.Helper()
	code, err := prepare.Module(code, openmp.Target{})
	testenv.Check(t, err)
	if code == nil {
		t.Fatal("the module was left as it is")
	}
	validator := testenv.ToolPath("clang23", "bin", "spirv-val")
	if _, err := os.Stat(validator); err != nil {
		testenv.Missing(t, "spirv-val (scripts/tool clang23)")
	}
	validate := exec.Command(validator, "-")
	validate.Stdin = bytes.NewReader(code)
	if report, err := validate.CombinedOutput(); err != nil {
		t.Fatalf("spirv-val: %v\n%s", err, report)
	}
	return code
}

func expectRefusal(t *testing.T, code []byte, reason string) {
	t.Helper()
	_, err := prepare.Module(code, openmp.Target{})
	if !errors.Is(err, errkind.ErrInvalidBinary) || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v; want a refusal that says %q", err, reason)
	}
}

// onEachRuntime runs a test on the CPU device, and on Intel's OpenCL runtime with the repaired module. Intel's
// compiler is independent of ours, so it checks the repairs.
func onEachRuntime(t *testing.T, code []byte, test func(*testing.T, runner.Program)) {
	t.Setenv(settings.CacheSize, "0")
	try := func(t *testing.T, r runner.Runtime, code []byte) {
		defer func() { testenv.Check(t, r.Close()) }()
		program, err := r.Build(code)
		testenv.Check(t, err)
		test(t, program)
	}
	t.Run("ours", func(t *testing.T) {
		r, err := runner.Ours()
		testenv.Check(t, err)
		try(t, r, code)
	})
	t.Run("peer", func(t *testing.T) {
		code := repaired(t, code)
		try(t, runner.Oracle(t, clpeer.Intel), code)
	})
}

// launch runs work-items in groups of one, and returns the contents of the first argument afterwards.
func launch(t *testing.T, p runner.Program, kernel string, items int, args ...runner.Arg) []byte {
	t.Helper()
	out, err := runner.Once(p, runner.Job{Kernel: kernel, Groups: [3]int{items, 1, 1}, GroupSize: [3]int{1, 1, 1}, Args: args})
	testenv.Check(t, err)
	return out
}
