package omptarget

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/clang"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
)

var thorough = flag.Bool("thorough", false, "use each combination of compiler, level, vector width and GPU")

func TestLoopsRunInLanesOnlyWhereTheyMay(t *testing.T) {
	lib := zetest.Make(t, "libomptarget.so")
	compilers, levels, widths := []clang.Compiler{clang.V22}, []string{"-O2"}, []string{""}
	if *thorough {
		compilers = append(compilers, clang.V23)
		levels = append(levels, "-O0", "-g")
		widths = append(widths, "256", "128", "0")
	}
	for _, c := range compilers {
		for _, level := range levels {
			t.Run(c.Name+level, func(t *testing.T) {
				program := toolchain{c, lib}.build(t, "lanes.cpp", level)
				for _, bits := range widths {
					dump := t.TempDir()
					run(t, settings.VectorBits+"="+bits, settings.DumpDir+"="+dump, program).prints(t, "ok\n")
					if bits == "" && level != "-O0" { // where the plugin can't mark a simd loop
						expectLanes(t, dump)
					}
				}
			})
		}
	}
}

// expectLanes checks that a region calls a vectorized function if and only if its name says so.
func expectLanes(t *testing.T, dump string) {
	paths, err := filepath.Glob(filepath.Join(dump, "*", "*-prune.ir"))
	if len(paths) != 1 {
		t.Fatalf("the dump has %v (%v), want one module", paths, err)
	}
	text, err := os.ReadFile(paths[0])
	testenv.Check(t, err)
	hasLanes, wanted := map[string]bool{}, map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^func .*region in ((lanes|scalar)_.* line \d+)\\""( lanes=)?`).FindAllStringSubmatch(string(text), -1) {
		region := match[1]
		wanted[region] = match[2] == "lanes"
		hasLanes[region] = hasLanes[region] || match[3] != ""
	}
	if len(wanted) != 13 {
		t.Errorf("the dump has the regions %v, want 13", wanted)
	}
	for region, want := range wanted {
		if hasLanes[region] != want {
			t.Errorf("%s: lanes are %v", region, hasLanes[region])
		}
	}
}
