package devicelib_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	imagefile "github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/devicelib"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func TestSuppliesOnlyWhatIsDefined(t *testing.T) {
	for name, want := range map[string]bool{
		"snprintf": true, "stderr": true, "ldexp": true, "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm": true,
		"malloc": false, "abort": false, "fopen": false, "": false,
	} {
		if devicelib.Supplies(name) != want {
			t.Errorf("Supplies(%q) = %v", name, !want)
		}
	}
}

func TestLibraryNeedsOnlyTheDevicesHeap(t *testing.T) {
	images, err := imagefile.Parse(devicelib.Image())
	testenv.Check(t, err)
	if got := slices.Sorted(slices.Values(images[0].Imports)); !slices.Equal(got, []string{"free", "malloc"}) {
		t.Errorf("it imports %q", got)
	}
	if len(images[0].Kernels) > 0 {
		t.Errorf("it has kernels, as for constructors: %v", images[0].Kernels)
	}
}

func TestLibraryIsValid(t *testing.T) {
	validator, err := exec.LookPath(testenv.ToolPath("clang23", "bin", "spirv-val"))
	if err != nil {
		testenv.Missing(t, "spirv-val")
	}
	if log, err := exec.Command(validator, "library.spv").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, log)
	}
}

// testRebuild checks that the library's build is reproducible. It compares two fresh builds rather than the
// committed one, which any change to the clang plugin may make stale.
func testRebuild(t *testing.T) {
	var builds [2][]byte
	for i := range builds {
		tree := t.TempDir()
		testenv.Check(t, os.Rename(makeLibraries(t), filepath.Join(tree, "lib")))
		command, output := filepath.Join(tree, "bin", "zeoffload"), filepath.Join(tree, "library.spv")
		run(t, nil, "go", "build", "-o", command, testenv.Path("cmd", "zeoffload")).succeeds(t)
		run(t, []string{"ZEOFFLOAD=" + command}, testenv.Path("scripts", "devicelib"), "src", output).succeeds(t)
		code, err := os.ReadFile(output)
		testenv.Check(t, err)
		builds[i] = code
	}
	if !bytes.Equal(builds[0], builds[1]) || strings.Contains(string(builds[0]), testenv.Path()) {
		t.Error("the library depends on where it is built")
	}
}
