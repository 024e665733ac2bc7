package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// MarkedLine returns the number of the line in a source file that ends with "// in NAME".
func MarkedLine(t testing.TB, path, name string) int {
	t.Helper()
	text, err := os.ReadFile(path)
	Check(t, err)
	i := slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool { return strings.HasSuffix(line, "// in "+name) })
	if i < 0 {
		t.Fatalf("%s has no line marked %q", path, name)
	}
	return i + 1
}
