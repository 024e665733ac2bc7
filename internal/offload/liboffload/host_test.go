package liboffload

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/internal/testing/clang"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// client is one of the three C libraries, with the way to build and run the programs in testdata/host on it.
type client struct {
	name     string
	settings []string
	compile  func(t *testing.T, source, program string, flags ...string)
}

func clients(lib string, liboffloadFlags []string) []client {
	gcc := func(libraries ...string) func(*testing.T, string, string, ...string) {
		return func(t *testing.T, source, program string, flags ...string) {
			output(t, nil, slices.Concat([]string{"gcc", "-Wall", "-Werror", "-pthread", source, "-o", program}, flags, libraries)...)
		}
	}
	openMP := func(t *testing.T, source, program string, flags ...string) {
		if err := clang.V22.Find(); err != nil {
			testenv.Missing(t, err.Error())
		}
		testenv.Check(t, clang.V22.Build(lib, source, program, flags...))
	}
	return []client{
		{"openmp", []string{"OMP_TARGET_OFFLOAD=mandatory"}, openMP},
		{"liboffload", nil, gcc(liboffloadFlags...)},
		{"level_zero", []string{"ZE_ENABLE_ALT_DRIVERS=" + filepath.Join(lib, "libze_cpu.so")}, gcc("-lze_loader")},
	}
}

var hostFolder = testenv.Path("internal", "offload", "liboffload", "testdata", "host")

func hostSource(name string) string { return filepath.Join(hostFolder, name+".c") }

// run fails the test unless a command exits with status 0. It has a timeout, as several scenarios fail by hanging.
func (c client) run(t *testing.T, settings []string, words ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = slices.Concat(os.Environ(), []string{"ZEOFFLOAD_DEVICE=cpu"}, c.settings, settings)
	cmd.Dir = testenv.Path("testdata")
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %v\n%s", cmd, err, out)
	}
}

// testHost checks that a program's process behaves as it would without the library.
func testHost(t *testing.T, c client) {
	dir := t.TempDir()
	object := filepath.Join(dir, "scenarios.o")
	program := filepath.Join(dir, "program")
	library := filepath.Join(dir, "library.so")
	output(t, nil, "gcc", "-Wall", "-Werror", "-c", hostSource("scenarios"), "-o", object)
	c.compile(t, hostSource(c.name), program, object)
	c.compile(t, hostSource(c.name), library, hostSource("constructor"), "-shared", "-fPIC", "-Wl,-Bsymbolic")

	scenarios := strings.Fields(output(t, nil, program))
	if len(scenarios) == 0 {
		t.Fatal("the program lists no scenario")
	}
	for _, name := range scenarios {
		t.Run(name, func(t *testing.T) { c.run(t, nil, program, name, library, hostFolder) })
	}
	t.Run("under a small limit on the stack", func(t *testing.T) {
		c.run(t, nil, "sh", "-c", `ulimit -s 128 && exec "$0" work`, program)
	})
	t.Run("clean under AddressSanitizer", func(t *testing.T) {
		sanitizer := strings.TrimSpace(output(t, nil, "gcc", "-print-file-name=libasan.so"))
		if !filepath.IsAbs(sanitizer) {
			testenv.Missing(t, "gcc's libasan")
		}
		c.run(t, []string{"LD_PRELOAD=" + sanitizer, "ZEOFFLOAD_CACHE_SIZE=0"}, program, "work")
	})
	if c.name != "liboffload" { // the remaining checks are slow, and don't depend on the client
		return
	}
	t.Run("under valgrind", func(t *testing.T) {
		if _, err := exec.LookPath("valgrind"); err != nil {
			testenv.Missing(t, "valgrind")
		}
		c.run(t, []string{"ZEOFFLOAD_CACHE_SIZE=0"}, "valgrind", "-q", "--tool=none", program, "work")
	})
	// An emulator, like valgrind, hides features from CPUID but not from /proc/cpuinfo or the C compiler.
	t.Run("on an emulated processor without AVX, with a cache from the real one", func(t *testing.T) {
		if runtime.GOARCH != "amd64" {
			t.Skip("the processor is no x86")
		}
		if _, err := exec.LookPath("qemu-x86_64"); err != nil {
			testenv.Missing(t, "qemu-user")
		}
		c.run(t, nil, "qemu-x86_64", "-cpu", "Nehalem", program, "work")
	})
}
