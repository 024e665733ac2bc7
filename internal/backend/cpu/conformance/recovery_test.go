package conformance

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// imported declares a function of the device's.
func imported(name, result string, params ...string) string {
	text := fmt.Sprintf("OpDecorate %%%[1]s LinkageAttributes %[1]q Import\n%%%[1]s.type = OpTypeFunction %[2]s %[3]s\n%%%[1]s = OpFunction %[2]s None %%%[1]s.type\n",
		name, result, strings.Join(params, " "))
	for i, p := range params {
		text += fmt.Sprintf("%%%s.%d = OpFunctionParameter %s\n", name, i, p)
	}
	return text + "OpFunctionEnd\n"
}

// What a kernel does once it holds its lock, by its index.
const (
	finish = iota
	fault
	neverEnd
)

// lockKernel runs take, counts itself in out[0], and goes on as its index says.
// Its lock is the variable %.lock. If take gives %.skip, the kernel may leave by it.
func lockKernel(name, take, release string) string {
	return "%" + name + ".lock = OpVariable %longs CrossWorkgroup %long0\n" + arrayKernel(name, "\n"+take+`
		%.before = OpLoad %i32 %.out 1
		%.after = OpIAdd %i32 %.before %one
		OpStore %.out %.after 1
		OpBranch %.held
		%.held = OpLabel
		%.seen = OpLoad %i32 %.out 1
		OpSwitch %.index %.ends 1 0 %.faults 2 0 %.held
		%.faults = OpLabel
		%.wild = OpConvertUToPtr %ptr %.index
		OpStore %.wild %one 1
		OpBranch %.ends
		%.ends = OpLabel
		`+release+`
		OpBranch %.skip
		%.skip = OpLabel`)
}

// recoveryKernels take (int *out, long length, long index), as arrayKernels do.
var recoveryKernels = spvtest.Assemble(spvtest.Preamble + `
OpCapability Int8
OpCapability Int64
OpCapability VariableLengthArrayINTEL
OpExtension "SPV_INTEL_variable_length_array"
%bytes = OpTypePointer CrossWorkgroup %i8
%longs = OpTypePointer CrossWorkgroup %i64
%private = OpTypePointer Function %i32
%kernel = OpTypeFunction %void %ptr %i64 %i64
%diveType = OpTypeFunction %void %i64
%long0 = OpConstant %i64 0 0
%junk = OpConstant %i32 0x7f
%nowhere = OpConstantNull %longs
` +
	imported("malloc", "%bytes", "%i64") + imported("free", "%void", "%bytes") +
	imported("memset", "%bytes", "%bytes", "%i32", "%i64") + imported("realloc", "%bytes", "%bytes", "%i64") +
	imported("aligned_alloc", "%bytes", "%i64", "%i64") + imported("rand", "%i32") +
	imported("__cxa_guard_acquire", "%i32", "%longs") + imported("__cxa_guard_release", "%void", "%longs") +
	imported("__kmpc_critical", "%void", "%longs", "%i32", "%longs") + imported("__kmpc_end_critical", "%void", "%longs", "%i32", "%longs") +
	imported("omp_set_lock", "%void", "%longs") + imported("omp_unset_lock", "%void", "%longs") +
	imported("omp_set_nest_lock", "%void", "%longs") + imported("omp_unset_nest_lock", "%void", "%longs") +

	lockKernel("static", `
		%.first = OpFunctionCall %i32 %__cxa_guard_acquire %.lock
		OpSwitch %.first %.builds 0 %.skip
		%.builds = OpLabel`, "%.r = OpFunctionCall %void %__cxa_guard_release %.lock") +
	lockKernel("critical", "%.t = OpFunctionCall %void %__kmpc_critical %nowhere %zero %.lock", "%.r = OpFunctionCall %void %__kmpc_end_critical %nowhere %zero %.lock") +
	lockKernel("lock", "%.t = OpFunctionCall %void %omp_set_lock %.lock", "%.r = OpFunctionCall %void %omp_unset_lock %.lock") +
	lockKernel("nested", "%.t = OpFunctionCall %void %omp_set_nest_lock %.lock\n%.t2 = OpFunctionCall %void %omp_set_nest_lock %.lock",
		"%.r = OpFunctionCall %void %omp_unset_nest_lock %.lock\n%.r2 = OpFunctionCall %void %omp_unset_nest_lock %.lock") +
	"%again.guard = OpVariable %longs CrossWorkgroup %long0\n" +
	arrayKernel("again", `
		%.outer = OpFunctionCall %i32 %__cxa_guard_acquire %.guard
		%.inner = OpFunctionCall %i32 %__cxa_guard_acquire %.guard`) +

	// These two repeat for as long as their index isn't zero.
	arrayKernel("random", `
		OpBranch %.loop
		%.loop = OpLabel
		%.value = OpFunctionCall %i32 %rand
		OpSwitch %.index %.loop 0 0 %.done
		%.done = OpLabel`) +
	arrayKernel("churn", `
		OpBranch %.loop
		%.loop = OpLabel
		%.block = OpFunctionCall %bytes %malloc %.length
		%.r = OpFunctionCall %void %free %.block
		OpSwitch %.index %.loop 0 0 %.done
		%.done = OpLabel`) +

	// Stores the address of a new block, whose alignment is the index, in the first 8 bytes of out.
	arrayKernel("allocate", `
		%.block = OpFunctionCall %bytes %aligned_alloc %.index %.length
		%.to = OpBitcast %longs %.out
		%.address = OpConvertPtrToU %i64 %.block
		OpStore %.to %.address`) +
	// These take an address as their index.
	arrayKernel("release", `
		%.block = OpConvertUToPtr %bytes %.index
		%.r = OpFunctionCall %void %free %.block`) +
	arrayKernel("resize", `
		%.block = OpConvertUToPtr %bytes %.index
		%.r = OpFunctionCall %bytes %realloc %.block %.length`) +
	arrayKernel("scribble", `
		%.start = OpConvertUToPtr %bytes %.index
		%.r = OpFunctionCall %bytes %memset %.start %junk %.length`) +

	"%poke.variable = OpVariable %ptr CrossWorkgroup %one\n" +
	arrayKernel("poke", `
		%.element = OpPtrAccessChain %ptr %.variable %.index
		OpStore %.element %one 1`) +
	arrayKernel("array", `
		%.array = OpVariableLengthArrayINTEL %private %.length
		%.element = OpPtrAccessChain %private %.array %.index
		OpStore %.element %one 1`) +
	"%four = OpConstant %i32 4\n%quad = OpTypeArray %i32 %four\n%quads = OpTypePointer Function %quad\n" +
	arrayKernel("smash", `
		%.array = OpVariable %quads Function
		%.address = OpConvertPtrToU %i64 %.array
		%.hidden = OpIAdd %i64 %.address %.index
		%.start = OpConvertUToPtr %bytes %.hidden
		%.r = OpFunctionCall %bytes %memset %.start %junk %.length
		%.first = OpBitcast %private %.array
		%.value = OpLoad %i32 %.first 1
		OpStore %.out %.value`) +
	arrayKernel("overflow", "\n%.r = OpFunctionCall %void %dive %.length") + `
%dive = OpFunction %void None %diveType
%size = OpFunctionParameter %i64
%diveEntry = OpLabel
%block = OpFunctionCall %bytes %malloc %size
%deeper = OpFunctionCall %void %dive %size
%freed = OpFunctionCall %void %free %block
OpReturn
OpFunctionEnd`)

// recovery launches recoveryKernels on one queue.
type recovery struct {
	*testing.T
	program *plugin.Program
	queue   *device.Queue
	out     device.Memory
	result  []byte // what out held after the last launch
}

func newRecovery(t *testing.T) *recovery {
	p, err := plugin.Open()
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, p.Close()) })
	d, err := p.Device(plugin.CPU)
	testenv.Check(t, err)
	images, err := image.Parse(recoveryKernels)
	testenv.Check(t, err)
	r := &recovery{T: t, result: make([]byte, 8)}
	r.program, err = d.Load(images[0])
	testenv.Check(t, err)
	r.queue, err = d.NewQueue()
	testenv.Check(t, err)
	r.out, err = device.Upload(d, device.DeviceMemory, r.result)
	testenv.Check(t, err)
	return r
}

// patience is far longer than any kernel that ends needs.
const patience = 30 * time.Second

func (r *recovery) launch(limit time.Duration, name string, groups int, length, index uint64) error {
	r.Helper()
	k, err := r.program.Kernel(name)
	testenv.Check(r, err)
	ctx, cancel := context.WithTimeout(r.Context(), limit)
	defer cancel()
	grid := device.Grid{Groups: device.Dim{X: groups, Y: 1, Z: 1}, GroupSize: device.Dim{X: 1, Y: 1, Z: 1}}
	testenv.Check(r, r.queue.Write(r.out, make([]byte, 8)))
	testenv.Check(r, r.queue.Launch(k, grid, device.Pointer(r.out), device.Value(length), device.Value(index)))
	failure := r.queue.WaitOrAbort(ctx)
	testenv.Check(r, r.queue.Read(r.result, r.out))
	testenv.Check(r, r.queue.Wait(r.Context()))
	return failure
}

func (r *recovery) once(name string, length, index uint64) error {
	r.Helper()
	return r.launch(patience, name, 1, length, index)
}

func (r *recovery) word() uint64 { return binary.LittleEndian.Uint64(r.result) }

func (r *recovery) allocate(size, alignment uint64) uint64 {
	r.Helper()
	testenv.Check(r, r.once("allocate", size, alignment))
	return r.word()
}

// stop runs a kernel that never ends for a moment.
func (r *recovery) stop(name string, length uint64) {
	r.Helper()
	if err := r.launch(5*time.Millisecond, name, 4, length, neverEnd); !errors.Is(err, context.DeadlineExceeded) {
		r.Fatalf("%s: got %v; want a time-out", name, err)
	}
}

func TestALockOfAFailedLaunchIsFreeForTheNext(t *testing.T) {
	const groups = 1000
	r := newRecovery(t)
	for name, want := range map[string]uint64{"static": 1, "critical": groups, "lock": groups, "nested": groups} {
		for range 2 {
			expectError(t, r.launch(patience, name, groups, 0, fault), "invalid memory access at address 0x1")
			if r.word() != 1 {
				t.Errorf("%s: %d work-items of the failed launch got the lock; want 1", name, r.word())
			}
		}
		for r.stop(name, 0); r.word() == 0; { // it was stopped before it had the lock
			r.stop(name, 0)
		}
		testenv.Check(t, r.launch(patience, name, groups, 0, finish))
		if r.word() != want {
			t.Errorf("%s: the count is %d; want %d", name, r.word(), want)
		}
	}
	expectError(t, r.once("again", 0, 0), "the initialiser of a static local needs that same variable")
}

func TestRandAndMallocWorkAfterALaunchWasStoppedInThem(t *testing.T) {
	r := newRecovery(t)
	for range 10 {
		for _, name := range []string{"random", "churn"} {
			r.stop(name, 100)
			testenv.Check(t, r.launch(patience, name, 4, 100, finish))
		}
	}
	expectError(t, r.once("overflow", 1, 0), "stack overflow")
	testenv.Check(t, r.launch(patience, "churn", 4, 1, finish))
}

func TestHeapBlocksAreAlignedAndApart(t *testing.T) {
	r := newRecovery(t)
	sizes := map[uint64]uint64{}
	for _, size := range []uint64{1, 128, 129, 1024, 1025, 5000, 700 << 10, 1<<20 + 1, 32 << 20, 32<<20 + 1} {
		for _, alignment := range []uint64{16, 16, 256, 4096, 1 << 20, 4 << 20} {
			address := r.allocate(size, alignment)
			if address == 0 || address%max(alignment, 128) != 0 {
				t.Fatalf("%d bytes with alignment %d are at %#x", size, alignment, address)
			}
			for other, otherSize := range sizes {
				if address < other+otherSize && other < address+size {
					t.Fatalf("%d bytes at %#x overlap %d at %#x", size, address, otherSize, other)
				}
			}
			sizes[address] = size
			testenv.Check(t, r.once("scribble", 1, address+size-1))
		}
	}
	for address := range sizes {
		testenv.Check(t, r.once("release", 0, address))
	}
	for _, size := range []uint64{1 << 46, 1 << 63, 1<<64 - 1} {
		if address := r.allocate(size, 16); address != 0 {
			t.Errorf("%d bytes are at %#x; want null", size, address)
		}
	}
}

func TestMisuseOfTheHeapEndsAtMostItsLaunch(t *testing.T) {
	r := newRecovery(t)
	for _, size := range []uint64{64, 4000, 2 << 20, 40 << 20} {
		block := r.allocate(size, 16)
		// These either fault or stay among the device's blocks.
		_ = r.once("scribble", 4096, block-4096)
		_ = r.once("scribble", 4096, block+size)
		expectError(t, r.once("release", 0, block+16), "which malloc did not return")
		testenv.Check(t, r.once("release", 0, block))
		_ = r.once("scribble", 64, block)
		expectError(t, r.once("release", 0, block), "free of", fmt.Sprintf("%#x", block))
		expectError(t, r.once("resize", 2*size, block), "free of", fmt.Sprintf("%#x", block))
		testenv.Check(t, r.launch(patience, "churn", 4, size, finish))
	}
	for _, address := range []uint64{r.out.Address(), 8, 1<<64 - 8} {
		expectError(t, r.once("release", 0, address), "which malloc did not return")
	}
	testenv.Check(t, r.once("release", 0, 0))
}

func TestAWriteOutsideAVariableOrAnArrayFailsTheLaunch(t *testing.T) {
	r := newRecovery(t)
	for _, index := range []int64{-1 << 21, -1 << 16, -1 << 12, 1 << 12, 1 << 16, 1 << 21} {
		expectError(t, r.once("poke", 0, uint64(index)), "invalid memory access")
	}
	testenv.Check(t, r.once("poke", 0, 0))
	expectError(t, r.once("array", 4, 1<<64-1), "the bytes before a variable-length array were overwritten")
	testenv.Check(t, r.once("array", 4, 3))
	for _, length := range []uint64{1 << 10, 1 << 12, 1 << 24} {
		expectError(t, r.launch(patience, "smash", 4, length, 0), "invalid memory access")
	}
	testenv.Check(t, r.once("smash", 16, 0))
}
