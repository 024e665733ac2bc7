package omptarget

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/clang"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
)

func testTeams(t *testing.T, c toolchain) {
	program := c.build(t, "teams.cpp")
	t.Run("CPU device", func(t *testing.T) { run(t, program).prints(t, "ok\n") })
	t.Run("strict", func(t *testing.T) { run(t, "ZEOFFLOAD_STRICT=1", program).prints(t, "ok\n") })
	t.Run("checks", func(t *testing.T) { run(t, "ZEOFFLOAD_CHECK=1", program).prints(t, "ok\n") })
	t.Run("OpenCL", func(t *testing.T) {
		// The runtime needs a newer C++ library than the one that a program from Debian's clang would load.
		preload := "LD_PRELOAD=" + testenv.ToolPath(clpeer.Intel, "lib", "libstdc++.so.6")
		words := append(clpeer.Environment(t, clpeer.Intel), preload, "ZEOFFLOAD_DEVICE=opencl", "OMP_DEFAULT_DEVICE=0", program)
		run(t, words...).prints(t, "ok\n")
	})
	// The two GPUs are of one generation, and a build for either is slow.
	if *thorough || c.Name == clang.V22.Name {
		t.Run("tgllp", func(t *testing.T) { testTeamsOnIntelsDriver(t, program, zetest.NoHardware(t)) })
	}
	if *thorough || c.Name == clang.V23.Name {
		t.Run("dg1", func(t *testing.T) { testTeamsOnIntelsDriver(t, program, zetest.NoDiscreteHardware(t)) })
	}
}

// Without hardware the driver executes nothing, so the program's own checks fail. What can be seen is that it
// builds and launches every region, and what its binary says of them.
func testTeamsOnIntelsDriver(t *testing.T, program string, gpu []string) {
	cache := t.TempDir()
	const traceLaunches = "LIBOMPTARGET_INFO=16"
	o := run(t, slices.Concat(gpu, []string{
		"OMP_DEFAULT_DEVICE=0", traceLaunches, settings.CacheDir + "=" + cache, "ZEOFFLOAD_BUILD_OPTIONS=-ze-allow-zebin", program,
	})...)
	for _, want := range []string{`tree_in_team_memory.*\[3,1,1] blocks and \[64,1,1]`, `bare_kernels.*\[2,1,1] blocks and \[64,1,1]`} {
		if !regexp.MustCompile(want).MatchString(o.stderr) || strings.Contains(o.stderr, "omptarget error") {
			t.Fatalf("the launches are\n%swant no error, and one that matches %s", o.stderr, want)
		}
	}

	entries, err := filepath.Glob(filepath.Join(cache, "*"))
	if len(entries) != 1 {
		t.Fatalf("the cache holds %v (%v), want one binary", entries, err)
	}
	binary, err := os.ReadFile(entries[0])
	testenv.Check(t, err)
	// The binary's .ze_info section is YAML. part[64] alone takes 256 bytes.
	environment := regexp.MustCompile(`tree_in_team_memory\w+\n +execution_env:\n((?: {6}.*\n)+)`).FindSubmatch(binary)
	if environment == nil {
		t.Fatal("the binary has no metadata for tree_in_team_memory")
	}
	found := regexp.MustCompile(`(?s)barrier_count: +1\n.*slm_size: +(\d+)\n`).FindSubmatch(environment[1])
	if found == nil {
		t.Fatalf("the metadata of tree_in_team_memory is\n%swant a barrier and work-group memory", environment[1])
	}
	if size, err := strconv.Atoi(string(found[1])); err != nil || size < 256 {
		t.Errorf("tree_in_team_memory has %s bytes of work-group memory, want at least 256", found[1])
	}
}
