package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestGDBStopsAtTheUsersLine(t *testing.T) {
	const inferior = "ZEOFFLOAD_TEST_INFERIOR"
	if os.Getenv(inferior) != "" {
		r, err := runner.Ours()
		testenv.Check(t, err)
		p, err := r.Build(testenv.Fixture(t, "checks/bugs.O0.spv"))
		testenv.Check(t, err)
		run(t, p, small("by_zero", 1))
		return
	}
	if _, err := exec.LookPath("gdb"); err != nil {
		testenv.Missing(t, "gdb")
	}
	source := strings.Split(string(testenv.Fixture(t, "checks/bugs.cl")), "\n")
	line := slices.IndexFunc(source, func(text string) bool { return strings.HasSuffix(text, "// in by_zero") })
	dir := t.TempDir()
	cmd := exec.Command("gdb", "-batch", "-nx", "-ex", "set breakpoint pending on", "-ex", fmt.Sprintf("break bugs.cl:%d", line+1), "-ex", "run",
		"--args", os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Dir = testenv.Path("testdata/checks")
	cmd.Env = append(os.Environ(), inferior+"=1", settings.DebugDir+"="+dir, "TMPDIR="+t.TempDir())
	out, err := cmd.CombinedOutput()
	if want := fmt.Sprintf("%d\t%s", line+1, source[line]); err != nil || !strings.Contains(string(out), want) {
		t.Errorf("gdb didn't show %q (%v):\n%s", want, err, out)
	}
	if kept, _ := filepath.Glob(filepath.Join(dir, "*.c")); len(kept) != 1 {
		t.Errorf("the folder has the C files %q; want one", kept)
	}
}
