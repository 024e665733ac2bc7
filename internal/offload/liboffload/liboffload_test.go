package liboffload

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/testing/clang"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// output runs a command with extra environment settings, and returns all that it prints.
func output(t *testing.T, settings []string, words ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = append(os.Environ(), settings...)
	cmd.Dir = testenv.Path("testdata")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func wantOutput(t *testing.T, want string, settings []string, words ...string) {
	t.Helper()
	if got := output(t, settings, words...); got != want {
		t.Errorf("with %q, the program printed\n%swant\n%s", settings, got, want)
	}
}

func TestFromC(t *testing.T) {
	const header, tool = "/usr/lib/llvm-22/include/offload/OffloadAPI.h", "llvm-offload-device-info-22"
	for _, program := range []string{tool, "pkg-config"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, "liboffload-22-dev and pkgconf")
		}
	}
	lib := zetest.Make(t, "libLLVMOffload.so", "libomptarget.so", "libze_cpu.so")
	flags := strings.Fields(output(t, nil, "pkg-config", "--cflags", "--libs", filepath.Join(lib, "pkgconfig", "zeoffload-liboffload.pc")))
	build := func(t *testing.T, source ...string) string {
		program := filepath.Join(t.TempDir(), "program")
		output(t, nil, append([]string{"gcc", "-Wall", "-Werror", testenv.Path(source...), "-o", program}, flags...)...)
		return program
	}
	parallel := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}

	for _, c := range clients(lib, flags) {
		parallel("a guest by way of "+c.name, func(t *testing.T) { testHost(t, c) })
	}
	parallel("it exports what the header declares", func(t *testing.T) {
		text, err := os.ReadFile(header)
		testenv.Check(t, err)
		file, err := elf.Open(filepath.Join(lib, "libLLVMOffload.so.22.1"))
		testenv.Check(t, err)
		defer func() { testenv.Check(t, file.Close()) }()
		symbols, err := file.DynamicSymbols()
		testenv.Check(t, err)
		declared := regexp.MustCompile(`OL_APICALL\s+(ol\w+)\(`).FindAllStringSubmatch(string(text), -1)
		if len(declared) != 2*35 {
			t.Errorf("the header declares %d functions, want 35 and their forms with a location", len(declared))
		}
		for _, m := range declared {
			if !slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == m[1] && s.Version == "VERS1.0" }) {
				t.Errorf("%s is missing", m[1])
			}
		}
	})
	parallel("every function", func(t *testing.T) {
		program := build(t, "internal", "offload", "liboffload", "testdata", "api.c")
		for _, strict := range []string{"0", "1"} {
			wantOutput(t, "fine\nleaving 0\nshutting down\nleaving 5\n", []string{"ZEOFFLOAD_STRICT=" + strict}, program)
		}
	})
	parallel("the example", func(t *testing.T) {
		wantOutput(t, "constructor: buckets end at 25, 50, 75 and 100\nkernel: the buckets are right\ndestructor: the buckets hold 3, 2, 1 and 2\n",
			nil, build(t, "examples", "liboffload", "main.c"), testenv.Path("examples", "lifecycle", "kernels", "histogram.spv"))
	})
	parallel("LLVM's own tool lists the devices", func(t *testing.T) {
		lists := func(t *testing.T, settings []string, pattern string) {
			got := output(t, append(settings, "LD_LIBRARY_PATH="+lib), tool)
			if !regexp.MustCompile(`(?s)` + pattern + `.*Name: zeoffload CPU.*Type: CPU.*Width For Half.*Backend: HOST.*Width For Half`).MatchString(got) {
				t.Errorf("it printed\n%s", got)
			}
		}
		lists(t, nil, "Platform Name: Level Zero")
		t.Run("with ZEOFFLOAD_DEVICE", func(t *testing.T) { lists(t, append(zetest.NoHardware(t), "ZEOFFLOAD_DEVICE=cpu"), "Num Devices: 2") })
		t.Run("with a GPU", func(t *testing.T) { lists(t, zetest.NoHardware(t), "Num Devices: 3.*Type: GPU.*Vendor ID: 32902") })
	})
	parallel("with libomptarget and libze_cpu", func(t *testing.T) {
		if err := clang.V22.Find(); err != nil {
			testenv.Missing(t, err.Error())
		}
		program := filepath.Join(t.TempDir(), "program")
		testenv.Check(t, clang.V22.Build(lib, "testdata/together.c", program, append(flags, "-lze_loader", "-std=c23", "-Werror")...))
		settings := []string{"OMP_TARGET_OFFLOAD=mandatory", "ZE_ENABLE_ALT_DRIVERS=" + filepath.Join(lib, "libze_cpu.so")}
		wantOutput(t, "1142, with 1 Go runtime\n", settings, program)
	})
}

func TestThreadsShareTheLibrary(t *testing.T) {
	const threads, rounds = 8, 50
	var library Library
	testenv.Check(t, library.Init())
	s, err := library.Session()
	testenv.Check(t, err)
	all := s.devices()
	cpu, host := all[len(all)-2].handle, all[len(all)-1].handle
	code := testenv.Fixture(t, "programs/basics.O2.spv")
	var program, counter Handle
	var address, total uint64
	testenv.Check(t, s.CreateProgram(cpu, &code[0], uint64(len(code)), &program))

	var group sync.WaitGroup
	for range threads {
		group.Go(func() {
			for range rounds {
				var kernel, queue, event Handle
				if err := errors.Join(
					library.Init(),
					s.GetSymbol(program, unsafe.StringData("bump\x00"), kindKernel, &kernel),
					s.CreateQueue(cpu, &queue),
				); err != nil {
					t.Error(err)
					return
				}
				shape := &LaunchSize{groups: [3]uint32{1}, groupSize: [3]uint32{1}}
				err := errors.Join(s.LaunchKernel(queue, cpu, kernel, nil, 0, shape), s.CreateEvent(queue, &event), s.DestroyQueue(queue))
				err = errors.Join(err, s.SyncEvent(event), s.DestroyEvent(event), library.ShutDown())
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()

	testenv.Check(t, s.GetSymbol(program, unsafe.StringData("counter\x00"), kindGlobal, &counter))
	testenv.Check(t, s.GetInfo((*Session).SymbolInfo, counter, 1, 8, (*byte)(unsafe.Pointer(&address))))
	testenv.Check(t, s.MemAlloc(host, 0, 4, &total))
	testenv.Check(t, s.Memcpy(0, total, host, address, cpu, 4))
	if got := binary.LittleEndian.Uint32(hostBytes(total, 4)); got != 40+threads*rounds {
		t.Errorf("the counter is %d, want %d", got, 40+threads*rounds)
	}
	testenv.Check(t, library.ShutDown())
}
