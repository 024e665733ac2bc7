package cover_test

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/cover"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// The counts themselves are tested through the command, in package harness.
func TestInstrumentedModulesAreValid(t *testing.T) {
	validator := testenv.ToolPath("clang23", "bin", "spirv-val")
	if _, err := os.Stat(validator); err != nil {
		testenv.Missing(t, "spirv-val (scripts/tool clang23)")
	}
	for _, name := range []string{"faults.O0.spv", "faults.O2.spv", "merged.O0.spv", "merged.O2.spv"} {
		code, err := os.ReadFile(testenv.Path("testdata", "lines", name))
		testenv.Check(t, err)
		m, err := spirv.Parse(code)
		testenv.Check(t, err)
		e := m.Edit()
		if counters := cover.Instrument(e, "counters"); len(counters.Lines) == 0 {
			t.Errorf("%s got no counters", name)
		}
		e.Compact()
		validate := exec.Command(validator, "-")
		validate.Stdin = bytes.NewReader(e.Bytes())
		if report, err := validate.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, report)
		}
	}
}
