package compiler

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// dumped runs the pipeline on a fixture, and returns the folder of its dump.
func dumped(t *testing.T, fixture string, checked bool) string {
	t.Helper()
	in := &Input{Checked: checked}
	_, src, err := in.parseWithOpenMP(testenv.Fixture(t, fixture))
	testenv.Check(t, err)
	face, err := src.Interface()
	testenv.Check(t, err)
	link, err := in.link(src, face)
	testenv.Check(t, err)
	o, err := readOptions("")
	testenv.Check(t, err)
	d := &dump{t.TempDir()}
	_, _, err = translate(link, o, d)
	testenv.Check(t, err)
	return d.dir
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	testenv.Check(t, err)
	return string(text)
}

// modules returns the names of the stages that a dump shows, and the module's text after each.
func modules(t *testing.T, dir string) (names, texts []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.ir"))
	testenv.Check(t, err)
	for _, path := range paths {
		_, name, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".ir"), "-")
		_, text, _ := strings.Cut(readFile(t, path), "\n")
		names = append(names, name)
		texts = append(texts, text)
	}
	return names, texts
}

func TestWhichStagesRun(t *testing.T) {
	for _, c := range []struct {
		variable, value string
		checked         bool
		want            string
	}{
		{settings.VectorBits, "", false, "lower postpone-faults optimize combine-loads parallel-loops vectorize prune sub-groups split-barriers strip-mine"},
		{settings.VectorBits, "0", false, "lower postpone-faults optimize combine-loads parallel-loops prune sub-groups split-barriers strip-mine"},
		{settings.VectorBits, "", true, "lower postpone-faults optimize parallel-loops prune sub-groups instrument split-barriers"},
		{settings.DebugDir, t.TempDir(), false, "lower postpone-faults parallel-loops prune sub-groups split-barriers"},
	} {
		t.Setenv(c.variable, c.value)
		names, _ := modules(t, dumped(t, "images/hello.spv", c.checked))
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// The packages test each pass. This shows that the pipeline runs them, on what real compilers
// emit, and that all of the IR that they make reads back from its text.
func TestEveryStageChangesSomeImageAndItsDumpReadsBack(t *testing.T) {
	changed := map[string]bool{}
	for _, fixture := range []string{"kernels/barriers.llvm.O2.spv", "kernels/control.llvm.O0.spv", "kernels/subgroups.llvm.O2.spv", "programs/objects.O2.spv"} {
		for _, bits := range []string{"128", "0", ""} {
			t.Setenv(settings.VectorBits, bits)
			names, texts := modules(t, dumped(t, fixture, bits == ""))
			for i, text := range texts {
				changed[names[i]] = changed[names[i]] || i == 0 || text != texts[i-1]
				if irtest.Module(t, text).String() != text {
					t.Errorf("%s reads back differently after %s", fixture, names[i])
				}
			}
		}
	}
	// No image here has bytes to combine, and only libomptarget has loops marked. Its tests have real ones.
	for _, s := range pipeline {
		if s.name == "combine-loads" || s.name == "parallel-loops" {
			changed[s.name] = changesMarkedBytes(t, s)
		}
		if !changed[s.name] {
			t.Errorf("%s changed nothing", s.name)
		}
	}
}

func changesMarkedBytes(t *testing.T, s stage) bool {
	m := irtest.Module(t, `
module
func f0 -> (i64)
entry(%p:ptr):
  %q:ptr = ptradd %p, 1:i64
  %a:i8 = load %p
  %b:i8 = load %q
  %low:i64 = uconvert %a
  %wide:i64 = uconvert %b
  %high:i64 = mul %wide, 256:i64
  %word:i64 = or %low, %high
  %marked:i64 = independent %word, 0:i64
  return %marked
`)
	before := m.String()
	o, err := readOptions("")
	testenv.Check(t, err)
	testenv.Check(t, s.run(&translation{options: o, runner: &pass.Runner{}, module: m}))
	return m.String() != before
}

func TestAStageThatBreaksTheIRIsNamed(t *testing.T) {
	saved := pipeline
	t.Cleanup(func() { pipeline = saved })
	pipeline = []stage{saved[0], {"careless", "", always, func(t *translation) error {
		t.module.Kernels[0].Func.Results = []ir.Type{ir.I32}
		return nil
	}}}
	_, err := Build(Input{Code: testenv.Fixture(t, "images/order.O0.spv"), Lenient: true})
	if err == nil || !strings.Contains(err.Error(), "a bug in the CPU device's compiler: the IR is broken after careless") {
		t.Errorf("got %v", err)
	}
}

func TestTheGuidesExampleIsPrintedAsItShows(t *testing.T) {
	_, example, _ := strings.Cut(readFile(t, testenv.Path("docs", "compiler.md")), "```\nkernel")
	example, _, _ = strings.Cut("module\nkernel"+example, "```")
	if got := irtest.Module(t, example).String(); got != example {
		t.Errorf("it prints as:\n%s", got)
	}
}

func TestTheGuideHasThePipelinesTable(t *testing.T) {
	var table string
	for _, s := range pipeline {
		table += fmt.Sprintf("| `%s` | %s | %s |\n", s.name, s.does, s.when.text)
	}
	if !strings.Contains(readFile(t, testenv.Path("docs", "compiler.md")), "|---|\n"+table+"\n") {
		t.Errorf("docs/compiler.md should have these rows:\n%s", table)
	}
}
