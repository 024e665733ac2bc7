// Package testenv has the helpers that tests in every package share: paths to fixtures and optional tools, a
// private build cache, and checks of memory use.
package testenv

import (
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// Missing ends a test that needs a tool which is not installed. It skips the test, except in CI, where every
// tool should be installed and it fails the test.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("missing: %s", what)
	}
	t.Skipf("missing: %s", what)
}

// Path returns the absolute path of a file, given its path from the repository's root.
func Path(elements ...string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(self), "..", "..", ".."}, elements...)...)
}

// Fixture returns a file under testdata/, such as "images/hello.spv".
func Fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path("testdata", name))
	Check(t, err)
	return data
}

// ToolPath returns a path under the folder where scripts/tool installs a tool.
func ToolPath(tool string, elements ...string) string {
	root := os.Getenv("ZEOFFLOAD_TOOLS")
	if root == "" {
		base, _ := os.UserCacheDir() // without one, the tool is simply not found
		root = filepath.Join(base, "zeoffload-tools")
	}
	return filepath.Join(append([]string{root, tool}, elements...)...)
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Run is like m.Run, with a build cache that starts empty and is removed afterwards.
func Run(m *testing.M) int {
	dir, err := os.MkdirTemp("", "zeoffload-test-")
	if err == nil {
		err = os.Setenv(settings.CacheDir, dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	if err := os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	return code
}

// Stdout returns what the CPU device prints while work runs. The test must not be parallel.
func Stdout(t testing.TB, work func()) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	Check(t, err)
	defer file.Close()
	saved := os.Stdout
	os.Stdout = file
	defer func() { os.Stdout = saved }()
	work()
	text, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<40))
	Check(t, err)
	return string(text)
}
