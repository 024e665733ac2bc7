package opencl_test

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// self runs this test binary again, and returns all that it printed.
func self(t *testing.T, environment []string, args ...string) (string, error) {
	t.Helper()
	path, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env = slices.Concat(os.Environ(), environment, []string{"GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func command(t *testing.T, environment []string, args ...string) (string, error) {
	t.Helper()
	return self(t, append(environment, commandVariable+"=1"), args...)
}

func TestTheCommandBuildsABinaryAndRunsIt(t *testing.T) {
	for _, runtime := range clpeer.Runtimes {
		t.Run(runtime, func(t *testing.T) {
			environment := clpeer.Environment(t, runtime)
			binary := filepath.Join(t.TempDir(), "hello.bin")
			if out, err := command(t, environment, "build", "--device", "opencl", testenv.Path("testdata/images/hello.spv"), "-o", binary); err != nil {
				t.Fatalf("build: %v\n%s", err, out)
			}
			out, err := command(t, append(environment, "ZEOFFLOAD_DEVICE=opencl:0"), "run", binary, "--kernel", "entry")
			if err != nil || out != "1\n2\n3\n" {
				t.Errorf("run: %v\n%s", err, out)
			}
		})
	}
}

func TestTheCommandSaysWhyThereIsNoDevice(t *testing.T) {
	clpeer.Environment(t, clpeer.PoCL) // the ICD loader is installed with the runtimes
	out, err := command(t, []string{"OCL_ICD_VENDORS=" + t.TempDir()}, "run", "--device", "opencl", testenv.Path("testdata/images/hello.spv"))
	if err == nil || !strings.Contains(out, "no OpenCL platform") {
		t.Errorf("got %v\n%s", err, out)
	}
}

// It needs a process in which the CPU device's handlers are there before the runtimes start.
func TestSignalsAreHandledAsBeforeARuntimeStarted(t *testing.T) {
	const inChild = "ZEOFFLOAD_TEST_SIGNALS"
	if os.Getenv(inChild) == "" {
		for _, runtime := range clpeer.Runtimes {
			clpeer.Environment(t, runtime) // which ends the test if it is not installed
		}
		out, err := self(t, []string{inChild + "=1"}, "-test.v", "-test.run=^"+t.Name()+"$", "-test.timeout=5m")
		if err != nil || !strings.Contains(out, "--- PASS: "+t.Name()) {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGTERM, syscall.SIGUSR1)
	cpu := open(t, plugin.CPU)
	traps := cpu.load("programs/traps.O2.spv")
	const wildStore, division = 1, 5
	expectFaults := func() {
		expectError(t, cpu.run(traps, "fail", row(4, 1), device.Value[int32](wildStore)), "invalid memory access")
		expectError(t, cpu.run(traps, "fail", row(4, 1), device.Value[int32](division)), "division")
	}
	expectFaults()

	onEachRuntime(t, func(f fixture) {
		check(f, f.run(f.load("programs/inside.O2.spv"), "read_all", single, device.Pointer(f.upload(0, 0, 0, 0))))
	})

	for range 2 { // a runtime's handlers are one-shot
		expectFaults()
		if _, isFault := dereferenceNil().(runtime.Error); !isFault {
			t.Error("a nil dereference did not panic")
		}
		for _, number := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1} {
			check(t, syscall.Kill(os.Getpid(), number))
			if got := <-received; got != number {
				t.Errorf("got %v; want %v", got, number)
			}
		}
	}
}

var nowhere *int

func dereferenceNil() (recovered any) {
	defer func() { recovered = recover() }()
	return *nowhere
}

func TestChecksAreRefused(t *testing.T) {
	p, err := plugin.Open(plugin.WithCheck())
	check(t, err)
	defer func() { check(t, p.Close()) }()
	_, err = p.Device(clpeer.Selector(t, clpeer.Intel))
	expectError(t, err, "CPU device")
}
