package backendtest

import (
	"io/fs"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// The example is a module of its own, which "go test ./..." doesn't enter. make test-vendor tests its libzeoffload.so.
func TestTheVendorExamplePassesItsOwnTests(t *testing.T) {
	folder := testenv.Path("examples", "acme")
	// The test cache notices a change only in the files that this process has looked at.
	testenv.Check(t, fs.WalkDir(os.DirFS(folder), ".", func(_ string, _ fs.DirEntry, err error) error { return err }))

	cmd := exec.Command("go", "test", "./...")
	build, _ := debug.ReadBuildInfo()
	if slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		cmd.Args = append(cmd.Args, "-race") // which also reuses the packages that were compiled for this test
	}
	cmd.Dir = folder
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("go test: %v\n%s", err, out)
	}
}
