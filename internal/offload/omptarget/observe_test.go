package omptarget

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zeoffload/zeoffload/internal/testing/clang"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// runObserved is run with the CPU device as the only one, as observed.c uses device 0.
func runObserved(t *testing.T, words ...string) outcome {
	return run(t, append([]string{"ZEOFFLOAD_DEVICE=cpu", "OMP_DEFAULT_DEVICE=0"}, words...)...)
}

func (o outcome) status() int {
	if exit, ok := errors.AsType[*exec.ExitError](o.err); ok {
		return exit.ExitCode()
	}
	return 0
}

// callbacks returns the lines of tool.c. OpenMP doesn't order the operations on different items of
// one construct, so this sorts those that come before its kernel, and those that come after.
func callbacks(stdout string) []string {
	lines := strings.Split(stdout, "\n")
	start := -1 // of the operations in a construct
	for i, line := range lines {
		if strings.HasPrefix(line, " ") {
			continue
		}
		if start >= 0 {
			slices.Sort(lines[start:i])
		}
		start = i + 1
		if strings.Contains(line, " end on ") {
			start = -1
		}
	}
	return lines
}

func testTools(t *testing.T, c toolchain) {
	const export = "-Wl,--export-dynamic-symbol=pool"
	program := c.build(t, "observed.c", export)
	older := toolchain{clang.V22, c.lib}.build(t, "observed.c", export) // its libomp numbers the host differently
	peer := toolchain{Compiler: clang.HostPlugin}.build(t, "observed.c", export)
	tool := filepath.Join(t.TempDir(), "tool.so")
	run(t, clang.V22.Path(), "-shared", "-fPIC", testenv.Path("internal", "offload", "omptarget", "testdata", "tool.c"), "-o", tool).prints(t, "")
	listed := "OMP_TOOL_LIBRARIES=" + tool
	withTool := func(t *testing.T, words ...string) string {
		t.Helper()
		o := runObserved(t, words...)
		if o.err != nil || o.stderr != "" {
			t.Errorf("the program ended with %v, and printed\n%s", o.err, o.stderr)
		}
		return o.stdout
	}

	for _, mode := range []string{"TOOL=plain", "TOOL=emi"} {
		t.Run(mode+" gets what LLVM's runtime gives", func(t *testing.T) {
			theirs := runObserved(t, listed, mode, peer, "common")
			testenv.Check(t, theirs.err)
			want := strings.Replace(theirs.stdout, "finalize\n", "unload\nfinalize\n", 1) // LLVM 22 reports no unloading
			if count := strings.Count(want, "target begin"); count != 5 {
				t.Fatalf("LLVM's runtime reported %d regions, want 5", count)
			}
			for compiler, ours := range map[string]string{c.Name: program, clang.V22.Name: older} {
				if diff := cmp.Diff(callbacks(want), callbacks(withTool(t, listed, mode, ours, "common"))); diff != "" {
					t.Errorf("with %s, -LLVM +ours:\n%s", compiler, diff)
				}
			}
		})
	}
	const routines = `initialize
  alloc begin host:null device:null 64
  alloc end host:null device:block+0 64
  memset begin host:null device:block+0 8
  memset end host:null device:block+0 8
  from begin device:block+0 device:block+32 8
  from end device:block+0 device:block+32 8
  from begin device:block+32 host:pool+0 4
  from end device:block+32 host:pool+0 4 = 16843009
  delete begin device:block+0 -1:(nil) 0
  delete end device:block+0 -1:(nil) 0
finalize
stop with 0 devices
`
	t.Run("a tool is found wherever libomp finds one", func(t *testing.T) {
		for _, setting := range []string{listed, "LD_PRELOAD=" + tool, "LD_PRELOAD=libomp.so.5 " + tool} {
			if diff := cmp.Diff(routines, withTool(t, setting, "TOOL=emi", older, "routines")); diff != "" {
				t.Errorf("with %s, -want +got:\n%s", setting, diff)
			}
		}
	})
	t.Run("a tool that is disabled or declines gets nothing", func(t *testing.T) {
		runObserved(t, listed, "TOOL=emi", "OMP_TOOL=disabled", program, "repeat").prints(t, "")
		runObserved(t, listed, "TOOL=decline", program, "repeat").prints(t, "")
	})
	t.Run("only a tool makes a region start libomp", func(t *testing.T) {
		for setting, want := range map[string]bool{"OMP_TOOL_LIBRARIES=": false, listed: true} {
			o := runObserved(t, setting, "TOOL=decline", "KMP_VERSION=1", program, "repeat")
			if started := strings.Contains(o.stderr, "LLVM OMP"); started != want {
				t.Errorf("with %s, the program printed %q", setting, o.stderr)
			}
		}
	})
	t.Run("threads that libomp doesn't know have their own events", func(t *testing.T) {
		for mode, perOperation := range map[string]int{"TOOL=plain": 1, "TOOL=emi": 2} {
			got := withTool(t, listed, mode, "ZEOFFLOAD_STRICT=1", program, "threads")
			want := map[string]int{"counted 200": 1, "\nload ": 1, "target begin": 200, "target end": 200}
			for _, operation := range []string{"  alloc ", "  to ", "submit ", "  from ", "  delete "} {
				want[operation] = 200 * perOperation
			}
			for text, count := range want {
				if n := strings.Count(got, text); n != count {
					t.Errorf("with %s, %q came %d times, want %d", mode, text, n, count)
				}
			}
		}
	})
	t.Run("a callback may call exit", func(t *testing.T) {
		if o := runObserved(t, listed, "TOOL=exit", program, "repeat"); o.status() != 5 {
			t.Errorf("the program ended with %v, and printed\n%s", o.err, o.stderr)
		}
	})
}

// slice is an entry of a timeline.
type slice struct {
	Name, Ph string
	Ts, Dur  float64
	Tid      int
	Args     struct {
		Detail, Variable string
		Bytes, Count     int
	}
}

func readTimeline(t *testing.T, path string) []slice {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Check(t, err)
	var file struct{ TraceEvents []slice }
	testenv.Check(t, json.Unmarshal(data, &file))
	return file.TraceEvents
}

func named(all []slice, name string) []slice {
	return slices.DeleteFunc(slices.Clone(all), func(s slice) bool { return s.Name != name })
}

func testProfiles(t *testing.T, c toolchain) {
	program := c.build(t, "observed.c", "-g")
	source, err := os.ReadFile("testdata/observed.c")
	testenv.Check(t, err)
	before, _, _ := strings.Cut(string(source), "/* repeated */")
	line := strings.Count(before, "\n") + 1
	// row matches the repeated region's row, which copies an int each way in each call.
	row := func(calls int) *regexp.Regexp {
		return regexp.MustCompile(fmt.Sprintf(`(?m)^ +0 +%d( +[\d.]+){3} +%d +[\d.]+ +%[2]d  target at \S*observed\.c:%d in repeat$`, calls, 4*calls, line))
	}
	profiled := func(t *testing.T, words ...string) (outcome, []slice) {
		path := filepath.Join(t.TempDir(), "timeline.json")
		o := runObserved(t, append([]string{"ZEOFFLOAD_PROFILE=1", "LIBOMPTARGET_PROFILE=" + path}, words...)...)
		return o, readTimeline(t, path)
	}

	t.Run("each operation lies within a region of its own thread", func(t *testing.T) {
		o, timeline := profiled(t, program, "threads")
		o.prints(t, "counted 200\n")
		if !row(200).MatchString(o.stderr) {
			t.Errorf("the table is\n%s", o.stderr)
		}
		regions := named(timeline, "Runtime: target exe")
		for _, name := range []string{"Alloc", "HostToDev", "Kernel Target", "DevToHost", "Free"} {
			operations := named(timeline, name)
			if totals := named(timeline, "Total "+name); len(operations) != 200 || len(totals) != 1 || totals[0].Args.Count != 200 {
				t.Fatalf("there are %d of %s, and the totals are %v; want 200", len(operations), name, totals)
			}
			for _, s := range operations {
				if !slices.ContainsFunc(regions, func(r slice) bool { return r.Tid == s.Tid && r.Ts <= s.Ts && s.Ts+s.Dur <= r.Ts+r.Dur }) {
					t.Fatalf("%v is in no region", s)
				}
			}
		}
		// The form of the detail is that of LLVM 22's file.
		got := named(timeline, "HostToDev")[0].Args
		if !strings.HasSuffix(got.Detail, fmt.Sprintf("observed.c;repeat;%d;1;;Size=4B", line)) || got.Variable != "count[0:1]" || got.Bytes != 4 {
			t.Errorf("a copy has the arguments %+v", got)
		}
	})
	t.Run("a profile is complete however the program ends", func(t *testing.T) {
		const aborted = -1
		for part, status := range map[string]int{
			"at exit": 0, "repeat, then fail": aborted, "repeat, then exit on a signal": 6, "repeat, then exit in a task's region": 7, "repeat, then fork and move": 0,
		} {
			o, timeline := profiled(t, program, part)
			if o.status() != status || len(row(50).FindAllString(o.stderr, -1)) != 1 || len(named(timeline, "DevToHost")) != 50 {
				t.Errorf("%s: the program ended with %v, wrote %d slices, and printed\n%s", part, o.err, len(timeline), o.stderr)
			}
		}
	})
	t.Run("routines have rows and slices", func(t *testing.T) {
		o, timeline := profiled(t, "ZEOFFLOAD_STRICT=1", program, "routines")
		o.prints(t, "")
		if !regexp.MustCompile(`(?m)^ +0 +2( +[\d.]+){3} +8 +[\d.]+ +4  omp_target_memcpy$`).MatchString(o.stderr) || len(named(timeline, "Fill")) != 1 {
			t.Errorf("the timeline is %v, and the table\n%s", timeline, o.stderr)
		}
	})
	t.Run("mapping gives the same results when it is observed", func(t *testing.T) {
		runObserved(t, "ZEOFFLOAD_PROFILE=1", "ZEOFFLOAD_STRICT=1", c.build(t, "mapping.cpp")).prints(t, "ok\n")
	})
	t.Run("bad settings are errors", func(t *testing.T) {
		runObserved(t, "LIBOMPTARGET_PROFILE=absent/a.json", program, "repeat").failsWith(t, "LIBOMPTARGET_PROFILE: open absent/a.json: no such file")
		runObserved(t, "ZEOFFLOAD_PROFILE=table", program, "repeat").failsWith(t, `ZEOFFLOAD_PROFILE is "table"`)
	})
}

func TestUnobservedDirectivesDoNotAllocate(t *testing.T) {
	c := newOnCPU(t)
	testenv.Check(t, c.move(Enter, section{0, 64, mapTo}))
	begin, size, kind := c.address(0), uint64(64), uint64(mapTo|mapFrom)
	list := Clauses{Bases: &begin, Begins: &begin, Sizes: &size, Types: &kind}
	allocations := testing.AllocsPerRun(100, func() {
		testenv.Check(t, c.Move(Enter, nil, c.number, 1, list))
		testenv.Check(t, c.Move(Exit, nil, c.number, 1, list))
	})
	if allocations != 0 {
		t.Errorf("a target data region makes %v allocations", allocations)
	}
}
