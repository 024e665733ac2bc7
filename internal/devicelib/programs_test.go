package devicelib_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/internal/testing/clang"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
)

var thorough = flag.Bool("thorough", false, "build each program in every way, and run more random rounds")

var (
	onCPU      = []string{"OMP_TARGET_OFFLOAD=mandatory", "ZE_ENABLE_ALT_DRIVERS=none"} // a machine's own GPU would be device 0
	withChecks = append(slices.Clone(onCPU), "ZEOFFLOAD_CHECK=1")
	onHost     = []string{"OMP_TARGET_OFFLOAD=disabled", "OMP_NUM_THREADS=1"}
)

func makeLibraries(t *testing.T) string { return zetest.Make(t, "libomptarget.so") }

type outcome struct {
	stdout, stderr string
	status         int
}

func run(t *testing.T, settings []string, program string, args ...string) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stdout, stderr strings.Builder
	cmd.Env = append(os.Environ(), settings...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if exit := new(*exec.ExitError); !errors.As(err, exit) {
		testenv.Check(t, err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (o outcome) succeeds(t *testing.T) {
	t.Helper()
	if o.status != 0 {
		t.Fatalf("status %d\n%s%s", o.status, o.stdout, o.stderr)
	}
}

func (o outcome) failsWith(t *testing.T, message string) {
	t.Helper()
	if o.status == 0 || !strings.Contains(o.stderr, message) {
		t.Errorf("status %d\n%swant a failure with %q", o.status, o.stderr, message)
	}
}

// recipe is one way to build a program.
type recipe struct {
	compiler clang.Compiler
	flags    string
}

func (r recipe) try(t *testing.T, lib, source string) (program string, err error) {
	if err := r.compiler.Find(); err != nil {
		testenv.Missing(t, err.Error())
	}
	flags := append(strings.Fields(r.flags), "-lm")
	if source == "casts.cpp" {
		flags = append(flags, "testdata/casts_other.cpp")
	}
	program = filepath.Join(t.TempDir(), "program")
	return program, r.compiler.Build(lib, filepath.Join("testdata", source), program, flags...)
}

func (r recipe) build(t *testing.T, lib, source string) string {
	t.Helper()
	program, err := r.try(t, lib, source)
	testenv.Check(t, err)
	return program
}

// comparisons lists the programs that compare the device's results with the host's, each with its flags for
// clang 22 and for clang 23.
var comparisons = map[string][2]string{
	"maths.c":        {"-O2", "-O0"},
	"text.c":         {"-O0", "-O2 -D_FORTIFY_SOURCE=2"},
	"stdlib.c":       {"-O2", "-O0"},
	"cmath.cpp":      {"-O0 -std=c++20", "-O2 -std=c++17"},
	"string.cpp":     {"-O0 -std=c++17", "-O0 -std=c++20"},
	"containers.cpp": {"-O2 -std=c++17", "-O0 -std=c++17"},
	"headers.cpp":    {"-O2 -std=c++20", "-O2 -std=c++17"},
	"casts.cpp":      {"-O0 -std=c++17", "-O2 -std=c++17"},
}

func recipesFor(source string) (recipes []recipe) {
	for i, compiler := range []clang.Compiler{clang.V22, clang.V23} {
		if !*thorough {
			recipes = append(recipes, recipe{compiler, comparisons[source][i]})
			continue
		}
		variants := []string{"-std=c++17", "-std=c++20", "-std=c++23"}
		if filepath.Ext(source) == ".c" {
			variants = []string{"-std=gnu17", "-std=gnu23 -D_FORTIFY_SOURCE=2", "-fno-builtin"}
		}
		for _, variant := range variants {
			recipes = append(recipes, recipe{compiler, "-O0 " + variant}, recipe{compiler, "-O2 " + variant})
		}
	}
	return recipes
}

func TestPrograms(t *testing.T) {
	lib := makeLibraries(t)
	parallel := func(name string, r recipe, test func(*testing.T, recipe)) {
		t.Run(fmt.Sprint(name, "/", r.compiler.Name, " ", r.flags), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
	if *thorough {
		t.Run("the library's build is reproducible", testRebuild)
	}
	for source := range comparisons {
		for _, r := range recipesFor(source) {
			parallel(source, r, func(t *testing.T, r recipe) { testAgreement(t, r, r.build(t, lib, source)) })
		}
	}
	for _, r := range []recipe{{clang.V22, "-O2"}, {clang.V23, "-O0"}} {
		parallel("streams.c", r, func(t *testing.T, r recipe) { testStreams(t, r.build(t, lib, "streams.c")) })
	}
	parallel("failures.cpp", recipe{clang.V23, "-O2"}, func(t *testing.T, r recipe) {
		program := r.build(t, lib, "failures.cpp")
		run(t, onCPU, program, "index").failsWith(t, "threw out_of_range, and a device has no exceptions: vector::_M_range_check: __n (which is 7) >= this->size() (which is 3)")
		run(t, onCPU, program, "reference").failsWith(t, "threw bad_cast")
		run(t, onCPU, program, "mapped").failsWith(t, "dynamic_cast of an object that was not constructed on the device")
	})
	parallel("a cast that the host lacks", recipe{clang.V22, "-DDEVICE_ONLY_CAST"}, func(t *testing.T, r recipe) {
		_, err := r.try(t, lib, "failures.cpp")
		if want := "the types of a dynamic_cast in is_derived(Base*) are unknown"; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	})
	parallel("a GPU's driver builds the portable bodies", recipe{clang.V23, "-fopenmp-extensions"}, func(t *testing.T, r recipe) {
		program := r.build(t, lib, "bare.cpp")
		// The root of -25 is 5i, and glibc's first random number is 1804289383.
		if got, want := run(t, onCPU, program), (outcome{"launched\n", ".00001233458889\n", 0}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		gpu := append(zetest.NoHardware(t), "OMP_TARGET_OFFLOAD=mandatory")
		got := run(t, gpu, program)
		got.succeeds(t)
		if strings.Contains(got.stderr, ".0000") {
			t.Errorf("the kernel ran, and so was on the CPU device:\n%s", got.stderr)
		}
	})
}

// testAgreement runs a program that uses compare.h. A program from clang 23 runs with checks.
func testAgreement(t *testing.T, r recipe, program string) {
	try := func(settings []string, rounds string) {
		if got := run(t, settings, program, rounds); got != (outcome{stdout: "ok\n"}) {
			t.Errorf("with %s: status %d\n%s%s", settings, got.status, got.stdout, got.stderr)
		}
	}
	isChecked := r.compiler.Name == clang.V23.Name
	if isChecked || *thorough {
		try(withChecks, "20")
	}
	if !isChecked || *thorough {
		try(onCPU, "1000")
	}
}

func testStreams(t *testing.T, program string) {
	for _, words := range []string{"print", "share", "overflow 123"} {
		got, want := run(t, onCPU, program, strings.Fields(words)...), run(t, onHost, program, strings.Fields(words)...)
		if got != want {
			t.Errorf("%s: the device gives\n%+v\nand the host\n%+v", words, got, want)
		}
	}
	for _, status := range []int{0, 42} {
		got, want := run(t, onCPU, program, "exit", fmt.Sprint(status)), outcome{"goodbye\n", fmt.Sprintln("leaving with", status), status}
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if got := run(t, onCPU, program, "nowait"); got != (outcome{status: 5}) {
		t.Errorf("exit(5) in a nowait region gives %+v", got)
	}
	sorted := func(o outcome) []string { return slices.Sorted(strings.Lines(o.stderr)) }
	if !slices.Equal(sorted(run(t, onCPU, program, "lines")), sorted(run(t, onHost, program, "lines"))) {
		t.Error("the lines of different work-items are mixed")
	}
	run(t, onCPU, program, "overflow", "1234").failsWith(t, "_FORTIFY_SOURCE found a buffer overflow")
	run(t, withChecks, program, "stale").failsWith(t, "use after free")
}
