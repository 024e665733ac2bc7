package compiler

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// macros returns what gcc predefines with some flags.
func macros(t *testing.T, flags ...string) string {
	out, err := exec.Command("gcc", append(flags, "-dM", "-E", "-x", "c", os.DevNull)...).Output()
	testenv.Check(t, err)
	return string(out)
}

func TestTheFeaturesAreThoseThatGCCFinds(t *testing.T) {
	ours := macros(t, featureFlags(features())...)
	native := macros(t, "-march=native")
	for name := range strings.FieldsSeq("SSE3 SSE4_2 POPCNT LZCNT MOVBE BMI BMI2 AVX AVX2 FMA F16C GFNI AVX512F AVX512VL AVX512BW AVX512DQ AVX512VBMI2") {
		macro := "#define __" + name + "__ "
		if got, want := strings.Contains(ours, macro), strings.Contains(native, macro); got != want {
			t.Errorf("%s is %v, and with -march=native %v", name, got, want)
		}
	}
}
