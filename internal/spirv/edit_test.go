package spirv_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func isValid(t *testing.T, code []byte) (bool, string) {
	validator := testenv.ToolPath("clang23", "bin", "spirv-val")
	if _, err := os.Stat(validator); err != nil {
		testenv.Missing(t, "spirv-val (scripts/tool clang23)")
	}
	path := filepath.Join(t.TempDir(), "module.spv")
	testenv.Check(t, os.WriteFile(path, code, 0o600))
	log, err := exec.Command(validator, path).CombinedOutput()
	return err == nil, string(log)
}

// If an operand is wrongly treated as an id, or wrongly treated as a literal, the renumbered copy fails
// validation.
func TestACopyUnderNewIDsIsAsValidAsTheOriginal(t *testing.T) {
	paths, err := filepath.Glob(testenv.Path("testdata", "*", "*.spv"))
	testenv.Check(t, err)
	checked := 0
	for _, path := range paths {
		code, err := os.ReadFile(path)
		testenv.Check(t, err)
		if valid, _ := isValid(t, code); !valid {
			continue
		}
		checked++
		original, err := spirv.Parse(code)
		testenv.Check(t, err)
		want := kernelNames(original)
		empty, err := spirv.Parse(spvtest.Assemble(spvtest.Preamble))
		testenv.Check(t, err)
		empty.Minor = 0
		e := empty.Edit()
		e.Absorb(original.Edit(), nil)
		e.Compact()
		code = e.Bytes()
		if valid, log := isValid(t, code); !valid {
			t.Errorf("%s: %s", path, log)
		}
		copied, err := spirv.Parse(code)
		testenv.Check(t, err)
		if got := kernelNames(copied); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the copy has the kernels %q; want %q", path, got, want)
		}
	}
	if checked < 20 {
		t.Errorf("only %d fixtures are valid", checked)
	}
}

func kernelNames(m *spirv.Module) (names []string) {
	for _, k := range m.Kernels() {
		names = append(names, k.Name)
	}
	return names
}
