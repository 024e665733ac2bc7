package omptarget

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/clang"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// toolchain builds the programs in testdata against the real libraries.
type toolchain struct {
	clang.Compiler
	lib string
}

func (c toolchain) build(t *testing.T, source string, flags ...string) string {
	t.Helper()
	if err := c.Find(); err != nil {
		testenv.Missing(t, err.Error())
	}
	if !filepath.IsAbs(source) {
		source = filepath.Join("testdata", source)
	}
	program := filepath.Join(t.TempDir(), "program")
	testenv.Check(t, c.Build(c.lib, source, program, append(flags, "-fopenmp-extensions")...))
	return program
}

type outcome struct {
	stdout, stderr string
	err            error
}

// run runs a command. As in a shell, words such as "A=b" before it set environment variables.
func run(t *testing.T, words ...string) outcome {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	first := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	cmd := exec.CommandContext(ctx, words[first], words[first+1:]...)
	var stdout, stderr strings.Builder
	// Choose the CPU device, which is not device 0 on a machine with a GPU.
	cmd.Env = slices.Concat(os.Environ(), []string{"OMP_TARGET_OFFLOAD=mandatory", fmt.Sprint("OMP_DEFAULT_DEVICE=", cpuNumber(t))}, words[:first])
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Dir = t.TempDir()
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	return outcome{stdout.String(), stderr.String(), err}
}

func (o outcome) prints(t *testing.T, want string) {
	t.Helper()
	if o.err != nil || o.stdout != want {
		t.Errorf("the program ended with %v, and printed\n%s%swant\n%s", o.err, o.stdout, o.stderr, want)
	}
}

func (o outcome) failsWith(t *testing.T, pattern string) {
	t.Helper()
	if o.err == nil || !regexp.MustCompile(`(?s)^omptarget error: .*`+pattern).MatchString(o.stderr) {
		t.Errorf("the program ended with %v, and printed\n%swant a failure with %s", o.err, o.stderr, pattern)
	}
}

func TestPrograms(t *testing.T) {
	lib := zetest.Make(t, "libomptarget.so")
	parallel := func(name string, c clang.Compiler, test func(*testing.T, toolchain)) {
		t.Run(c.Name+"/"+name, func(t *testing.T) {
			t.Parallel()
			test(t, toolchain{c, lib})
		})
	}
	for _, c := range []clang.Compiler{clang.V22, clang.V23} {
		for _, source := range []string{"mapping.cpp", "routines.c", "device.cpp", "scans.cpp"} {
			parallel(source, c, func(t *testing.T, c toolchain) {
				program := c.build(t, source)
				run(t, program).prints(t, "ok\n")
				run(t, "ZEOFFLOAD_STRICT=1", program).prints(t, "ok\n")
			})
		}
		parallel("teams.cpp", c, testTeams)
		parallel("unified.c", c, func(t *testing.T, c toolchain) { run(t, c.build(t, "unified.c")).prints(t, "ok\n") })
		parallel("linked.c", c, func(t *testing.T, c toolchain) {
			program := c.build(t, "linked.c")
			run(t, program).prints(t, "ok\n")
			t.Run("Intel's driver takes the launch", func(t *testing.T) {
				run(t, append(zetest.NoHardware(t), "OMP_DEFAULT_DEVICE=0", program, "only launch")...).prints(t, "ok\n")
			})
		})
		parallel("shared libraries come and go", c, testSharedLibraries)
	}
	parallel("OMPT tools", clang.V23, testTools)
	parallel("profiles", clang.V22, testProfiles)
	parallel("exit on an OpenCL device", clang.V23, testExitOnOpenCL)
	parallel("lines at -O0", clang.V22, func(t *testing.T, c toolchain) { testLines(t, c, "-O0") })
	parallel("lines at -O2", clang.V23, func(t *testing.T, c toolchain) { testLines(t, c, "-O2") })
	parallel("cases", clang.V22, func(t *testing.T, c toolchain) {
		program := c.build(t, "cases.c", "-g")
		run(t, program, "watched").prints(t, "42, touched 1\n")
		t.Run("errors name the variable and the line", func(t *testing.T) { testErrors(t, program) })
		t.Run("settings", func(t *testing.T) { testSettings(t, program) })
		t.Run("the choice between a GPU and the CPU", func(t *testing.T) {
			gpu := zetest.NoHardware(t)
			run(t, append(gpu, "OMP_DEFAULT_DEVICE=1", "ZEOFFLOAD_DEVICE=gpu", program, "where")...).prints(t, "host, 2, some devices\n")
			o := run(t, append(gpu, "OMP_DEFAULT_DEVICE=0", "ZEOFFLOAD_DEVICE=cpu", "LD_DEBUG=files", program, "where")...)
			o.prints(t, "device, 2, some devices\n")
			if !strings.Contains(o.stderr, "libzeoffload.so") || strings.Contains(o.stderr, "libze_loader") {
				t.Errorf("with ZEOFFLOAD_DEVICE=cpu, these were opened:\n%s", o.stderr)
			}
			run(t, append(gpu, "OMP_DEFAULT_DEVICE=1", program, "where")...).prints(t, "device, 2, some devices\n")
		})
	})
	parallel("a program that was linked against LLVM's library", clang.Debian, func(t *testing.T, c toolchain) {
		run(t, "LD_LIBRARY_PATH="+lib, c.build(t, "cases.c"), "where").prints(t, "device, 2, some devices\n")
	})
	parallel("a program for another target sees no device", clang.HostPlugin, func(t *testing.T, c toolchain) {
		program := c.build(t, "cases.c")
		run(t, "LD_LIBRARY_PATH="+lib, "OMP_TARGET_OFFLOAD=default", program, "where").prints(t, "host, 2, no devices\n")
		run(t, "LD_LIBRARY_PATH="+lib, program, "where").failsWith(t, "no image for spirv64-intel")
	})
	parallel("a library brings the runtime into a plain program", clang.V22, func(t *testing.T, c toolchain) {
		library := c.build(t, "library.cpp", "-shared", "-fPIC", "-DEARLY")
		plain := filepath.Join(t.TempDir(), "plain")
		run(t, "gcc", testenv.Path("internal", "offload", "omptarget", "testdata", "plain.c"), "-o", plain).prints(t, "")
		run(t, plain, library).prints(t, strings.Repeat("library constructed at 107\n101\nlibrary destructed at 108\n", 2))
	})
	parallel("indirect.cpp", clang.V23, func(t *testing.T, c toolchain) { run(t, c.build(t, "indirect.cpp")).prints(t, "ok\n") })
	parallel("the example", clang.V23, func(t *testing.T, c toolchain) {
		run(t, c.build(t, testenv.Path("examples", "openmp", "main.cpp"))).
			prints(t, "device: built a sieve up to 10000\nhost: 1229 of the numbers are prime\ndevice: questions answered: 10000\n")
	})
	parallel("MPI ranks share the cache and keep to their cores", clang.V22, testRanks)
}

func testSharedLibraries(t *testing.T, c toolchain) {
	library := c.build(t, "library.cpp", "-shared", "-fPIC")
	loader := c.build(t, "loader.cpp")
	want := strings.Repeat("loading\nlibrary constructed at 107\nlibrary destructed at 109\n", 2) + "ok\nprogram destructed at\n1\n"
	run(t, loader, library).prints(t, want)

	o := run(t, loader, library, "while another thread works")
	if o.err != nil || strings.Count(o.stdout, "library constructed") != strings.Count(o.stdout, "library destructed") {
		t.Errorf("the program ended with %v, and printed\n%s%s", o.err, o.stdout, o.stderr)
	}
}

func testErrors(t *testing.T, program string) {
	source, err := os.ReadFile("testdata/cases.c")
	testenv.Check(t, err)
	for name, want := range map[string]string{
		"absent":           `values\[2:3\] \(12 bytes at 0x\w+\) has the present modifier`,
		"absent-update":    `values \(32 bytes at 0x\w+\) has the present modifier`,
		"absent-exit":      `values \(32 bytes at 0x\w+\) has the present modifier`,
		"extended":         `values\[2:4\] .* only part of it is on the device, as values\[0:4\]`,
		"negative":         `heap\[0:length\] .* its size is -8`,
		"null":             `heap\[0:8\] .* the pointer is null`,
		"huge":             `heap\[0:1L << 44\] .* allocate 70368744177664 bytes`,
		"unmapped":         `invalid memory access at address 0xc.* not mapped, and so were null: heap`,
		"unmapped-integer": `invalid memory access at address 0x4\b.* not mapped, and so were null: heap`,
		"device":           `there is no device 99`,
		"free":             `omp_target_free: .* is not from omp_target_alloc`,
		"fork":             `the child of a fork`,
	} {
		if before, _, marked := strings.Cut(string(source), "/* "+name+" */"); marked {
			want = fmt.Sprintf(`cases\.c:%d:\d+: .*%s`, strings.Count(before, "\n")+1, want)
		}
		run(t, program, name).failsWith(t, want)
	}
}

func testSettings(t *testing.T, program string) {
	run(t, "OMP_TARGET_OFFLOAD= Disabled ", program, "where").prints(t, "host, 2, no devices\n")
	run(t, "OMP_TARGET_OFFLOAD=", program, "where").prints(t, "device, 2, some devices\n")
	run(t, fmt.Sprint("OMP_DEFAULT_DEVICE=", cpuNumber(t)+1), program, "where").prints(t, "host, 2, some devices\n")
	run(t, "OMP_DEFAULT_DEVICE=40", program, "where").failsWith(t, "no device 40")
	run(t, "OMP_TARGET_OFFLOAD=always", program, "where").failsWith(t, `OMP_TARGET_OFFLOAD is "always"`)
	run(t, "ZEOFFLOAD_CHECK=maybe", program, "where").failsWith(t, `ZEOFFLOAD_CHECK is "maybe"`)
	run(t, "ZEOFFLOAD_DEVICE=40", program, "where").failsWith(t, `ZEOFFLOAD_DEVICE is "40": no device 40`)

	trace := run(t, "LIBOMPTARGET_INFO=40", program, "where").stderr // mappings that change, and copies
	var got []string
	for _, m := range regexp.MustCompile(`info: (\w+)(?: data from (\w+))?.*Size=(\d+).*Name=(\w+)`).FindAllStringSubmatch(trace, -1) {
		got = append(got, strings.Join(strings.Fields(strings.Join(m[1:], " ")), " "))
	}
	want := []string{
		"Creating 32 values", "Copying host 32 values", "Creating 4 on_host", "Copying device 4 on_host",
		"Removing 4 on_host", "Copying device 32 values", "Removing 32 values",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the trace is\n%swant %q", trace, want)
	}
}

func testRanks(t *testing.T, c toolchain) {
	flags, err := exec.Command("pkg-config", "--cflags", "--libs-only-l", "mpich").Output()
	if err != nil {
		testenv.Missing(t, "MPICH (mpich and libmpich-dev)")
	}
	if runtime.NumCPU() < 2 {
		t.Skip("there is one core")
	}
	include := slices.DeleteFunc(strings.Fields(string(flags)), func(flag string) bool { return !strings.HasPrefix(flag, "-I") })
	program := c.build(t, "ranks.c", append(include, "-lmpich")...)
	dir := t.TempDir()
	// This compiler counts its runs. A shell writes it: if this process did, a child that another test
	// forks meanwhile could inherit the open file, and running it would fail with ETXTBSY.
	counting := filepath.Join(dir, "cc")
	script := exec.Command("sh", "-c", `printf '#!/bin/sh\necho >>"$0.calls"\nexec gcc "$@"\n' >"$0" && chmod +x "$0"`, counting)
	testenv.Check(t, script.Run())
	var calls [2]int
	for i := range calls {
		run(t, settings.CacheDir+"="+dir+"/cache", settings.CC+"="+counting, "mpiexec.mpich", "-n", "2", "-bind-to", "hwthread", program).prints(t, "ok\n")
		lines, err := os.ReadFile(counting + ".calls")
		testenv.Check(t, err)
		calls[i] = len(lines)
	}
	if entries, err := os.ReadDir(dir + "/cache"); len(entries) != 1 || calls[1] != calls[0] {
		t.Errorf("the cache holds %v (%v), and the compiler had run %v times after each job; want one entry, and no build in the second", entries, err, calls)
	}
}
