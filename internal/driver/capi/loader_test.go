package capi_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

const adder = `
OpEntryPoint Kernel %%add "add"
OpDecorate %%own LinkageAttributes %q Export
OpDecorate %%other LinkageAttributes %q Import
%%start = OpConstant %%i32 %d
%%own = OpVariable %%ptr CrossWorkgroup %%start
%%other = OpVariable %%ptr CrossWorkgroup
%%add = OpFunction %%void None %%proc
%%entry = OpLabel
%%a = OpLoad %%i32 %%own
%%b = OpLoad %%i32 %%other
%%sum = OpIAdd %%i32 %%a %%b
OpStore %%own %%sum
OpReturn
OpFunctionEnd`

func testIPC(t *testing.T, dir string) {
	program := filepath.Join(dir, "ipc")
	if out, err := exec.Command("gcc", "-Wall", "-Werror", "-Wno-unused-function", "-o", program, "testdata/ipc.c", "-lze_loader").CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	for _, way := range []string{"bytes", "descriptors"} {
		for _, mode := range []string{settings.Strict + "=0", settings.Strict + "=1", settings.Check + "=1"} {
			cmd := exec.Command(program, way)
			cmd.Env = append(os.Environ(), mode, "ZE_ENABLE_ALT_DRIVERS="+filepath.Join(dir, "libze_cpu.so"))
			if out, err := cmd.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "done\n") {
				t.Errorf("passing %s with %s: %v\n%s", way, mode, err, out)
			}
		}
	}
}

func TestTheDriverAsASharedLibrary(t *testing.T) {
	dir := zetest.Make(t, "libzeoffload.so", "libze_cpu.so")
	client, ping, pong := filepath.Join(dir, "client"), filepath.Join(dir, "ping.spv"), filepath.Join(dir, "pong.spv")
	testenv.Check(t, os.WriteFile(ping, spvtest.Assemble(spvtest.Preamble+fmt.Sprintf(adder, "ping", "pong", 1)), 0o600))
	testenv.Check(t, os.WriteFile(pong, spvtest.Assemble(spvtest.Preamble+fmt.Sprintf(adder, "pong", "ping", 10)), 0o600))
	if out, err := exec.Command("gcc", "-Wall", "-Werror", "-o", client, "testdata/client.c", "-lze_loader").CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	run := func(environment ...string) (string, error) {
		cmd := exec.Command(client, testenv.Path("testdata/programs/portable.O2.spv"), ping, pong)
		cmd.Env = slices.Concat(os.Environ(), environment, []string{"ZE_ENABLE_ALT_DRIVERS=" + filepath.Join(dir, "libze_cpu.so")})
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	for _, loader := range zetest.Loaders {
		for _, strict := range []string{"=0", "=1"} {
			t.Run("runs a C program under loader "+loader.Name+" with strict"+strict, func(t *testing.T) {
				out, err := run(append(loader.Environment(t), settings.Strict+strict)...)
				if err != nil || !strings.Contains(out, "done\n") || strings.Contains(out, "LEAK") {
					t.Errorf("%v\n%s", err, out)
				}
			})
		}
	}
	t.Run("names a bad setting", func(t *testing.T) {
		if out, err := run(settings.Check + "=maybe"); err == nil || !strings.Contains(out, `zeoffload: ZEOFFLOAD_CHECK is "maybe"`) {
			t.Errorf("the program ended with %v:\n%s", err, out)
		}
	})
	t.Run("checks kernels when the command asks", func(t *testing.T) {
		command := filepath.Join(t.TempDir(), "zeoffload")
		testenv.Check(t, exec.Command("go", "build", "-ldflags=-w", "-o", command, testenv.Path("cmd", "zeoffload")).Run())
		for _, loader := range zetest.Loaders {
			cmd := exec.Command(command, "run", testenv.Path("testdata/programs/basics.O2.spv"), "--check", "--device=gpu", "--kernel=where", "--groups=4", "--arg=u32[3]")
			cmd.Env = slices.Concat(os.Environ(), loader.Environment(t), []string{"ZE_ENABLE_ALT_DRIVERS=" + filepath.Join(dir, "libze_cpu.so"), settings.CPUAsGPU + "=1"})
			if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), `kernel "where": out of bounds`) {
				t.Errorf("under loader %s, it ended with %v:\n%s", loader.Name, err, out)
			}
		}
	})
	t.Run("is a good guest", func(t *testing.T) { testGuest(t, dir) })
	t.Run("shares memory and events between processes", func(t *testing.T) { testIPC(t, dir) })
	t.Run("obeys the affinity mask", func(t *testing.T) {
		if out, err := run("ZE_AFFINITY_MASK=1,0"); err != nil {
			t.Errorf("with device 0 in the mask: %v\n%s", err, out)
		}
		if out, _ := run("ZE_AFFINITY_MASK=1"); !strings.Contains(out, "zeModuleCreate") {
			t.Errorf("without it, the program found a device:\n%s", out)
		}
	})
	t.Run("has each of the driver's calls in its tables", func(t *testing.T) {
		lookup, err := ze.OpenLibrary(filepath.Join(dir, "libze_cpu.so"))
		testenv.Check(t, err)
		for _, name := range zetest.ServedCalls(t) {
			if !strings.HasPrefix(name, "zeoffload") && !strings.HasPrefix(name, "zex") && lookup(name) != capi.Lookup(name) {
				t.Errorf("%s is missing", name)
			}
		}
	})
	t.Run("says when its other half is missing", func(t *testing.T) {
		testenv.Check(t, os.Remove(filepath.Join(dir, "libzeoffload.so")))
		if out, _ := run(); !strings.Contains(out, "libze_cpu.so: libzeoffload.so: cannot open") {
			t.Errorf("the program printed:\n%s", out)
		}
	})
}
