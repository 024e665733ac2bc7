package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// verdict is what Oclgrind 21.10 makes of a kind of bug, with all its checks on.
type verdict string

const (
	finds      verdict = "finds the bug"
	misses     verdict = "misses the bug"
	blamesBoth verdict = "reports the twin too"
	cannotRun  verdict = "can't run it" // it needs more than OpenCL C 1.2
)

const (
	localRace, globalRace = "race on local memory", "race on global memory"
	uninitialised         = "use of an uninitialised value: "
)

// kinds has a row for each kernel of testdata/checks/table.cl.
var kinds = []struct {
	kernel   string
	oclgrind verdict
	want     []string
}{
	{"write_past_end", finds, []string{"out of bounds: write", "0 bytes past the end of the device buffer of 256 bytes at 0x"}},
	{"read_before_start", finds, []string{"out of bounds: read", "4 bytes before the device buffer"}},
	{"local_past_end", finds, []string{"out of bounds: write", "0 bytes past the end of the local variable"}},
	{"private_past_end", finds, []string{"out of bounds: read", "0 bytes past the end of the private variable"}},
	{"constant_past_end", finds, []string{"out of bounds: read", `0 bytes past the end of the constant "primes"`}},
	{"member_past_end", finds, []string{"out of bounds: write", "0 bytes past the end of the array of 12 bytes", "into the device buffer"}},
	{"row_past_end", finds, []string{"out of bounds: write", "local id (3,0,0)", "0 bytes past the end of the array of 16 bytes", "into the local variable"}},
	{"null_pointer", finds, []string{"null pointer: write", "work-item (3,0,0)"}},
	{"vector_past_end", finds, []string{"out of bounds: read", "work-item (15,0,0)"}},
	{"atomic_past_end", finds, []string{"out of bounds: write", "work-item (15,0,0)"}},
	{"copy_past_end", finds, []string{"out of bounds: write", "0 bytes past the end of the local memory of argument 3"}},
	{"misaligned", finds, []string{"misaligned access"}},
	{"by_zero", misses, []string{"integer division by zero", "work-item (0,0,0)"}},
	{"some_wait", finds, []string{"divergent barrier: only 1 of the group's 8"}},
	{"uneven_loop", finds, []string{"divergent barrier: only 7 of the group's 8"}},
	{"different_barriers", finds, []string{"divergent barrier: the work-items of a group wait at different ones"}},
	{"copies_differ", finds, []string{"differ in their asynchronous copies", "local id (1,0,0)"}},
	{"copy_left_running", finds, []string{"ended without waiting for an asynchronous copy"}},

	{"local_read_after_write", finds, []string{localRace + ": read", "wrote it", "with no barrier between them"}},
	{"local_write_after_read", finds, []string{localRace + ": write", "read it"}},
	{"local_two_writes", finds, []string{localRace + ": write", "wrote it"}},
	{"local_wrong_fence", finds, []string{localRace, "lacks CLK_LOCAL_MEM_FENCE"}},
	{"lockstep_assumed", finds, []string{localRace}},
	{"copy_not_awaited", finds, []string{localRace}},

	{"lost_update", finds, []string{globalRace, "into the device buffer of 256 bytes at 0x"}},
	{"groups_write", finds, []string{globalRace + ": write", "(0,0,0) in group (0,0,0)", "in group (1,0,0)", "(8,0,0)", "nothing orders the two groups"}},
	{"groups_read", finds, []string{globalRace, "nothing orders the two groups"}},
	{"stencil_in_place", finds, []string{globalRace}},
	{"global_wrong_fence", finds, []string{globalRace + ": read", "lacks CLK_GLOBAL_MEM_FENCE"}},
	{"atomic_beside_plain", finds, []string{globalRace + ": write", "local id (1,0,0)"}},
	{"bytes_overlap", finds, []string{globalRace + ": write of 1 byte"}},
	{"byte_in_word", finds, []string{globalRace + ": write", "(9,0,0)"}},
	{"rows_overlap", finds, []string{globalRace + ": write"}},
	{"update_by_swap", blamesBoth, []string{globalRace}},
	{"lock_without_fence", blamesBoth, []string{globalRace, "4 bytes into the device buffer"}},
	{"last_group_without_fence", blamesBoth, []string{globalRace + ": read", "nothing orders the two groups"}},

	{"fresh_in_sum", finds, []string{uninitialised + "it is stored as a result", "into the device buffer"}},
	{"fresh_in_branch", finds, []string{uninitialised + "a branch depends on it"}},
	{"fresh_as_index", finds, []string{uninitialised + "an address"}},
	{"fresh_counter", finds, []string{uninitialised + "an atomic operation"}},
	{"local_half_filled", finds, []string{uninitialised, "from 28 bytes into the local memory of argument 3"}},
	{"local_of_earlier_group", finds, []string{uninitialised, "work-item (8,0,0)"}},
	{"private_half_filled", finds, []string{uninitialised, "local id (2,0,0)", "from 8 bytes into the private variable"}},
	{"tally_copied_whole", finds, []string{uninitialised + "it is stored as a result", "into the local variable"}},
	{"tally_copied_by_member", finds, []string{uninitialised + "it is stored as a result", "into the local variable"}},
	{"sum_not_cleared", finds, []string{uninitialised, "a private variable that was never written"}},
	{"result_not_set", finds, []string{uninitialised + "a branch", "work-item (5,0,0)"}},
	{"member_not_set", blamesBoth, []string{uninitialised + "it is stored as a result"}},
	{"bit_not_set", blamesBoth, []string{uninitialised + "a branch"}},
	{"fresh_maximum", finds, []string{uninitialised, "into the device buffer"}},
	{"fresh_compared", finds, []string{uninitialised + "it is stored as a result"}},
	{"fresh_chooses", finds, []string{uninitialised}},
	{"fresh_masked", finds, []string{uninitialised + "it is stored as a result"}},
	{"fresh_bytes_averaged", finds, []string{uninitialised + "it is stored as a result"}},
	{"fresh_lock", finds, []string{uninitialised + "a branch"}},
	{"union_half_set", blamesBoth, []string{uninitialised + "it is stored as a result"}},

	{"relaxed_store", cannotRun, []string{globalRace + ": read", "work-item (7,0,0)", "work-item (0,0,0) wrote it"}},
	{"relaxed_load", cannotRun, []string{globalRace + ": read", "work-item (7,0,0)", "work-item (0,0,0) wrote it"}},
	{"scope_too_narrow", cannotRun, []string{globalRace + ": read", "nothing orders the two groups"}},
	{"default_order", cannotRun, []string{globalRace + ": read"}},
	{"update_after_ticket", cannotRun, []string{globalRace, "4 bytes into the device buffer"}},
	{"write_after_unlock", cannotRun, []string{globalRace}},
	{"local_lock_relaxed", cannotRun, []string{localRace, "4 bytes into the local memory"}},
	{"subgroup_race", cannotRun, []string{localRace, "local id (1,0,0)", "in the same sub-group"}},
	{"beyond_subgroup", cannotRun, []string{localRace, "local id (4,0,0)"}},
	{"broadcast_no_lane", cannotRun, []string{"bad collective: a broadcast from lane 4 of a sub-group of 4"}},
	{"shuffle_no_lane", cannotRun, []string{"bad collective: a value from lane 4 of a sub-group of 4 is used", "local id (3,0,0)"}},
	{"some_lanes_reduce", cannotRun, []string{"bad collective: only 2 of the sub-group's 4 lanes reached it"}},
	{"shuffle_idle_lane", cannotRun, []string{"bad collective: a value from lane 2, which did not reach the shuffle"}},
	{"broadcast_no_item", cannotRun, []string{"bad collective: a broadcast from work-item 8 of a group of 8"}},
	{"some_items_reduce", cannotRun, []string{"divergent barrier: only 4 of the group's 8"}},
}

// checkedProgram loads a fixture with checks, until the test ends.
func checkedProgram(t *testing.T, fixture string) (*plugin.Device, *plugin.Program) {
	t.Helper()
	p, err := plugin.Open(plugin.WithCheck())
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, p.Close()) })
	d, err := p.Device(plugin.CPU)
	testenv.Check(t, err)
	images, err := image.Parse(testenv.Fixture(t, fixture))
	testenv.Check(t, err)
	program, err := d.Load(images[0])
	testenv.Check(t, err)
	return d, program
}

// tableLaunch has the arguments that table.cl describes.
type tableLaunch struct {
	t              *testing.T
	program        *plugin.Program
	out, in, fresh device.Memory
}

func newTableLaunch(t *testing.T, d *plugin.Device, program *plugin.Program) tableLaunch {
	t.Helper()
	numbers := make([]int32, 64)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	out, outErr := device.Upload(d, device.DeviceMemory, make([]int32, 64))
	in, inErr := device.Upload(d, device.DeviceMemory, numbers)
	fresh, freshErr := d.Alloc(device.DeviceMemory, 256)
	testenv.Check(t, errors.Join(outErr, inErr, freshErr))
	t.Cleanup(func() { testenv.Check(t, errors.Join(out.Free(), in.Free(), fresh.Free())) })
	return tableLaunch{t, program, out, in, fresh}
}

func (l tableLaunch) enqueue(q *device.Queue, name string) {
	l.t.Helper()
	k, err := l.program.Kernel(name)
	testenv.Check(l.t, err)
	grid := device.Grid{Groups: device.Dim{X: 2}, GroupSize: device.Dim{X: 8}}
	testenv.Check(l.t, q.Launch(k, grid, device.Pointer(l.out), device.Pointer(l.in), device.Value(int32(16)), device.Local(32), device.Pointer(l.fresh)))
}

func runKind(t *testing.T, d *plugin.Device, program *plugin.Program, name string) error {
	t.Helper()
	q, err := d.NewQueue()
	testenv.Check(t, err)
	newTableLaunch(t, d, program).enqueue(q, name)
	failure := q.Wait(context.Background())
	testenv.Check(t, q.Close())
	return failure
}

// lostByLLVM has the bugs that LLVM's back end hides, as it doesn't keep the orders and scopes of OpenCL C's atomics.
var lostByLLVM = []string{"relaxed_store", "relaxed_load", "scope_too_narrow", "local_lock_relaxed"}

func TestChecksFindEachKindOfBug(t *testing.T) {
	for _, producer := range []string{"llvm", "khronos"} {
		d, program := checkedProgram(t, "checks/table.bugs."+producer+".O0.spv")
		for _, kind := range kinds {
			if producer == "llvm" && slices.Contains(lostByLLVM, kind.kernel) {
				continue
			}
			t.Run(producer+"/"+kind.kernel, func(t *testing.T) {
				expectError(t, runKind(t, d, program, kind.kernel), append(kind.want, "table.cl:")...)
			})
		}
		source := testenv.Path("testdata/checks/table.cl")
		expectError(t, runKind(t, d, program, "global_wrong_fence"),
			fmt.Sprintf("table.cl:%d\n", testenv.MarkedLine(t, source, "the read")),
			fmt.Sprintf("wrote it in * at *table.cl:%d,", testenv.MarkedLine(t, source, "the write")),
			fmt.Sprintf("table.cl:%d lacks", testenv.MarkedLine(t, source, "the barrier")))
	}
}

func TestChecksPassEachCorrectTwin(t *testing.T) {
	for _, variant := range []string{"llvm.O0", "khronos.O2"} {
		d, program := checkedProgram(t, "checks/table.twins."+variant+".spv")
		for _, kind := range kinds {
			if err := runKind(t, d, program, kind.kernel); err != nil {
				t.Errorf("%s: %v", variant, err)
			}
		}
	}
}

// oclgrindReports reports whether Oclgrind has anything to say of a kernel of table.cl.
func oclgrindReports(t *testing.T, kernel string, bug int) bool {
	t.Helper()
	simulation := filepath.Join(t.TempDir(), "launch.sim")
	const arguments = "<size=256 int fill=0>\n<size=256 int range=0:1:63>\n<size=4 int fill=16>\n<size=32>\n<size=256 int noinit>\n"
	text := fmt.Sprintf("%s\n%s\n16 1 1\n8 1 1\n%s", testenv.Path("testdata/checks/table.cl"), kernel, arguments)
	testenv.Check(t, os.WriteFile(simulation, []byte(text), 0o644))
	options := fmt.Sprintf("-cl-std=CL1.2 -cl-opt-disable -w -DBUG=%d", bug)
	output, err := exec.Command("oclgrind-kernel", "--data-races", "--uninitialized", "--build-options", options, simulation).CombinedOutput()
	if err != nil {
		t.Fatalf("oclgrind-kernel: %v\n%s", err, output)
	}
	return regexp.MustCompile(`Kernel: +` + kernel).Match(output) // as each report does
}

func TestTheTableSaysWhatOclgrindFinds(t *testing.T) {
	if !*thorough {
		return
	}
	if _, err := exec.LookPath("oclgrind-kernel"); err != nil {
		testenv.Missing(t, "Oclgrind; run scripts/debian oclgrind")
	}
	for _, kind := range kinds {
		if kind.oclgrind == cannotRun {
			continue
		}
		got := misses
		switch {
		case oclgrindReports(t, kind.kernel, 0):
			got = blamesBoth
		case oclgrindReports(t, kind.kernel, 1):
			got = finds
		}
		if got != kind.oclgrind {
			t.Errorf("%s: Oclgrind %s; the table says that it %s", kind.kernel, got, kind.oclgrind)
		}
	}
}
