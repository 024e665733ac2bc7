package omptarget

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// marked returns "file:line" for the line of a source in testdata/lines that has the comment "in NAME".
func marked(t *testing.T, file, name string) string {
	t.Helper()
	return fmt.Sprintf("%s:%d", file, testenv.MarkedLine(t, filepath.Join("testdata", "lines", file), name))
}

// atLine returns a pattern for a fault's report of a marked line.
func atLine(t *testing.T, file, name string) string {
	t.Helper()
	return ` at [^\n]*/` + regexp.QuoteMeta(marked(t, file, name)) + `\n`
}

func (c toolchain) buildWithLines(t *testing.T, flags ...string) string {
	t.Helper()
	return c.build(t, "lines/main.cpp", append(flags, "-g", "testdata/lines/objects.cpp")...)
}

func testLines(t *testing.T, c toolchain, level string) {
	program := c.buildWithLines(t, level)
	for _, fault := range []struct{ file, name, text string }{
		{"main.cpp", "region", "invalid memory access"},
		{"main.cpp", "loop", "invalid memory access"},
		{"main.cpp", "division", "division by zero"},
		{"main.cpp", "header", "invalid memory access"},
		{"main.cpp", "memcpy", "invalid memory access"},
		{"main.cpp", "abort", "abort"},
		{"main.cpp", "assert", "zero == 1"},
		{"main.cpp", "pointer", "invalid memory access"},
		{"objects.cpp", "other_file", "invalid memory access"},
		{"objects.cpp", "destructor", "destructors"},
	} {
		run(t, program, fault.name).failsWith(t, fault.text+".*"+atLine(t, fault.file, fault.name))
	}
	t.Run("checks", func(t *testing.T) {
		run(t, "ZEOFFLOAD_CHECK=1", program, "header").failsWith(t, "null pointer.*"+atLine(t, "main.cpp", "header"))
		run(t, "ZEOFFLOAD_CHECK=1", program, "destructor").failsWith(t, "null pointer.*"+atLine(t, "objects.cpp", "destructor"))
	})
	t.Run("constructor", func(t *testing.T) {
		run(t, c.buildWithLines(t, level, "-DBAD_CONSTRUCTOR"), "constructor").failsWith(t, "constructors.*"+atLine(t, "objects.cpp", "constructor"))
	})
	t.Run("gdb", func(t *testing.T) { testDebugger(t, program) })
}

func testDebugger(t *testing.T, program string) {
	if _, err := exec.LookPath("gdb"); err != nil {
		testenv.Missing(t, "gdb")
	}
	constructor, callee := marked(t, "objects.cpp", "stop"), marked(t, "objects.cpp", "other_file")
	words := []string{settings.DebugDir + "=" + t.TempDir(), "gdb", "-batch", "-nx"}
	// The first stop is in the host's own copy of the constructor.
	for _, command := range []string{"break " + constructor, "break " + callee, "run", "continue", "backtrace 1", "continue", "backtrace 2"} {
		words = append(words, "-ex", command)
	}
	out := run(t, append(words, "--args", program, "other_file")...)
	var frames []string
	for _, match := range regexp.MustCompile(`(?m)^#\d.*\bfn\d+ \(it=.* at .*/(.*)$`).FindAllStringSubmatch(out.stdout, -1) {
		frames = append(frames, match[1])
	}
	if got, want := strings.Join(frames, " "), constructor+" "+callee+" "+marked(t, "main.cpp", "call"); got != want {
		t.Errorf("the device's frames are at %q; want %q. gdb printed:\n%s%s", got, want, out.stdout, out.stderr)
	}
}
