package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// withCache runs the tests with a private build cache, inside goleak's check.
type withCache struct{ *testing.M }

func (m withCache) Run() int { return testenv.Run(m.M) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(withCache{m}) }

var (
	check  = testenv.Check
	single = device.Grid{Groups: device.Dim{X: 1}}
)

// runner is a plugin with its CPU device and a queue.
type runner struct {
	*testing.T
	plugin *plugin.Plugin
	device *plugin.Device
	queue  *device.Queue
}

func newRunner(t *testing.T, options ...plugin.Option) runner {
	t.Helper()
	r := runner{T: t}
	var err error
	r.plugin, err = plugin.Open(options...)
	check(t, err)
	t.Cleanup(func() { check(t, r.plugin.Close()) })
	r.device, err = r.plugin.Device(plugin.CPU)
	check(t, err)
	r.queue, err = r.device.NewQueue()
	check(t, err)
	return r
}

func (r runner) parse(data []byte) *image.Image {
	r.Helper()
	images, err := image.Parse(data)
	check(r, err)
	return images[0]
}

func (r runner) fixture(name string) *image.Image { return r.parse(testenv.Fixture(r, name)) }

func (r runner) load(img *image.Image) *plugin.Program {
	r.Helper()
	p, err := r.device.Load(img)
	check(r, err)
	return p
}

func (r runner) launch(p *plugin.Program, name string, grid device.Grid, args ...device.Arg) {
	r.Helper()
	k, err := p.Kernel(name)
	check(r, err)
	check(r, r.queue.Launch(k, grid, args...))
}

func (r runner) global(p *plugin.Program, name string) device.Memory {
	r.Helper()
	m, err := p.Global(name)
	check(r, err)
	return m
}

func (r runner) set(p *plugin.Program, name string, value int32) {
	r.Helper()
	check(r, r.queue.Write(r.global(p, name), device.Bytes([]int32{value})))
}

func (r runner) expect(m device.Memory, want ...int32) {
	r.Helper()
	got := make([]int32, len(want))
	check(r, errors.Join(r.queue.Read(device.Bytes(got), m), r.queue.Wait(context.Background())))
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("memory differs (-want +got):\n%s", diff)
	}
}

func (r runner) expectOutput(want string, work func()) {
	r.Helper()
	if diff := cmp.Diff(want, testenv.Stdout(r, work)); diff != "" {
		r.Errorf("output differs (-want +got):\n%s", diff)
	}
}

// The values are those of testdata/README.md.
func TestEveryContainerGivesTheKnownValues(t *testing.T) {
	for _, name := range []string{"O0.spv", "O2.spv", "oneomp.elf", "v1.offload", "v2.offload", "host.o"} {
		t.Run(name, func(t *testing.T) {
			r := newRunner(t)
			p := r.load(r.fixture("images/order." + name))
			trace := r.global(p, "trace")
			r.expect(trace, 7, 14, 21, 28, 0, 0, 0, 0)
			out, err := r.device.Alloc(device.DeviceMemory, 32)
			check(t, err)
			r.launch(p, "scale", device.Grid{Groups: device.Dim{X: 2}, GroupSize: device.Dim{X: 4}}, device.Pointer(out), device.Value[int32](10))
			check(t, p.Destruct())
			r.expect(out, 70, 140, 210, 280, 70, 140, 210, 280)
			r.expect(trace, 7, 14, 21, 28, -4, -3, -2, -1)
		})
	}
}

// objects.txt is what the same source prints as a host program built by g++.
func TestCppObjectsBehaveAsOnTheHost(t *testing.T) {
	for _, level := range []string{"O0", "O2"} {
		r := newRunner(t)
		r.expectOutput(string(testenv.Fixture(t, "programs/objects.txt")), func() {
			p := r.load(r.fixture("programs/objects." + level + ".spv"))
			r.launch(p, "report", single)
			check(t, p.Unload()) // this has to wait for the kernel
		})
	}
}

func TestEqualPrioritiesKeepTheImagesOrder(t *testing.T) {
	const n = 150
	random := rand.New(rand.NewPCG(1, 2))
	symbols := make([]string, 2*n)
	var byPriority [2][3][]int32 // the symbols' numbers, by kind and then by priority
	for i := range symbols {
		kind, priority := i%2, random.IntN(3)
		kinds, priorities := []string{"init", "fini"}, []int{9, 100, 65535}
		symbols[i] = fmt.Sprintf("__%s_array_object_f%x_%d", kinds[kind], random.Uint64(), priorities[priority])
		byPriority[kind][priority] = append(byPriority[kind][priority], int32(i))
	}
	constructors, destructors := slices.Concat(byPriority[0][:]...), slices.Concat(byPriority[1][:]...)
	slices.Reverse(destructors)

	r := newRunner(t)
	p := r.load(r.parse(spvtest.Logging(symbols)))
	native, err := p.NativeBinary()
	check(t, err)
	for _, p := range []*plugin.Program{p, r.load(r.parse(native))} {
		check(t, p.Destruct())
		r.expect(r.global(p, "log"), slices.Concat(constructors, destructors)...)
	}
	scanned, err := elfscan.Scan(native, elfscan.Constructor)
	check(t, err)
	if len(scanned) != n {
		t.Fatalf("the native binary lists %d constructors; want %d", len(scanned), n)
	}
	for i, s := range scanned {
		if s.Name != symbols[2*i] {
			t.Fatalf("constructor %d of the native binary is %q; want %q", i, s.Name, symbols[2*i])
		}
	}
}

func TestSymbolNamesMayHoldAnyText(t *testing.T) {
	names := []string{"write", "sin", "memmove", "zecpu_module", "g0", "k0", "a\"b\nc\\", "*/ #error", "ünï\xff"}
	symbols := slices.Clone(names)
	for _, name := range names {
		symbols = append(symbols, "__init_array_object_"+name+"_1")
	}
	r := newRunner(t)
	p := r.load(r.parse(spvtest.Logging(symbols)))
	r.expect(r.global(p, "log"), 9, 10, 11, 12, 13, 14, 15, 16, 17)
	for _, name := range names {
		if size := r.global(p, name).Size(); size != 8 {
			t.Errorf("global %q has %d bytes; want 8", name, size)
		}
	}
}

// resources describes what a leaked module would leave behind in the process.
func resources(t *testing.T) string {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/maps")
	check(t, err)
	files, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	return fmt.Sprintf("%d module mappings, %d descriptors", strings.Count(string(maps), "memfd:zeoffload"), len(files))
}

func TestAFailedConstructorLeavesNothing(t *testing.T) {
	r := newRunner(t)
	r.expectOutput("fine\n", func() {
		before := resources(t)
		p, err := r.device.Load(r.fixture("programs/stillborn.O2.spv"))
		var stage *ctordtor.Error
		if p != nil || !errors.As(err, &stage) || !errors.As(err, new(device.Result)) ||
			!strings.HasPrefix(err.Error(), `failed to call global constructors in the image: wait for "spirv$device$init"`) {
			t.Errorf("got %v, %v; want the constructors' failure", p, err)
		}
		if after := resources(t); after != before {
			t.Errorf("%s before the load, and %s after it", before, after)
		}
		check(t, r.plugin.Close())
	})
}

func TestABadPriorityFailsTheLoad(t *testing.T) {
	r := newRunner(t)
	_, err := r.device.Load(r.parse(spvtest.Logging([]string{"__init_array_object_f_65536"})))
	if !errors.Is(err, plugin.ErrInvalidBinary) || !strings.Contains(err.Error(), "__init_array_object_f_65536") {
		t.Errorf("got %v; want an invalid binary that names the symbol", err)
	}
}

func TestCloseDestructsInReverseAndContinuesAfterFailures(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	r := newRunner(t, plugin.WithLogger(zap.New(core)))
	for id, mode := range []int32{2, 0, 1, 0} {
		p := r.load(r.fixture("programs/faulty.O2.spv"))
		r.set(p, "id", int32(id))
		r.set(p, "mode", mode)
	}
	logs.TakeAll()
	var err error
	r.expectOutput("leaving 3\nleaving 2\nleaving 1\nleaving 0\n", func() { err = r.plugin.Close() })
	lines := strings.Split(fmt.Sprint(err), "\n")
	if len(lines) != 2 || !strings.Contains(lines[0], "invalid memory access") || !strings.Contains(lines[1], "division by zero") ||
		!strings.HasPrefix(lines[1], "failed to call global destructors in the image: ") {
		t.Errorf("got %v; want the two destructors' failures", err)
	}
	var steps []string
	for _, entry := range logs.All() {
		steps = append(steps, entry.Message)
	}
	if want := []string{"ran global destructors", "unloaded program", "closed"}; !slices.Equal(slices.Compact(steps), want) {
		t.Errorf("the steps were %q; want %q", steps, want)
	}
}

func TestEachStageRunsOnce(t *testing.T) {
	r := newRunner(t)
	r.expectOutput("1\n2\n3\n", func() {
		p := r.load(r.fixture("images/hello.spv"))
		if _, err := p.Kernel(ctordtor.InitKernel); !errors.Is(err, plugin.ErrInvalidArgument) {
			t.Errorf("asking for the init kernel gave %v", err)
		}
		r.launch(p, "entry", single)
		k, err := p.Kernel("entry")
		check(t, errors.Join(err, p.Destruct()))
		if err := r.queue.Launch(k, single); !errors.Is(err, plugin.ErrClosed) {
			t.Errorf("a launch after the destructors gave %v", err)
		}
		check(t, errors.Join(p.Destruct(), p.Unload(), p.Unload(), r.plugin.Close(), r.plugin.Close()))
	})
}

func TestUseAfterCloseIsAnError(t *testing.T) {
	r := newRunner(t)
	img := r.fixture("images/order.O2.spv")
	p := r.load(img)
	check(t, r.plugin.Close())
	_, deviceErr := r.plugin.Device(plugin.CPU)
	_, loadErr := r.device.Load(img)
	_, allocErr := r.device.Alloc(device.HostMemory, 1)
	_, kernelErr := p.Kernel("scale")
	_, globalErr := p.Global("trace")
	for i, err := range []error{deviceErr, loadErr, allocErr, kernelErr, globalErr, r.queue.Wait(t.Context())} {
		if !errors.Is(err, plugin.ErrClosed) {
			t.Errorf("call %d: got %v; want ErrClosed", i, err)
		}
	}
}

// A call that loses a race with Close must return ErrClosed, and each load that
// succeeds must be destructed exactly once.
func TestCloseRacesWithLoadsAndLaunches(t *testing.T) {
	r := newRunner(t)
	img := r.fixture("images/hello.spv")
	output := testenv.Stdout(t, func() {
		var workers sync.WaitGroup
		cycles := make(chan struct{}, 1<<16)
		for n := range 16 {
			workers.Go(func() {
				var err error
				for err == nil {
					err = cycle(r, img, n%2 == 0)
					cycles <- struct{}{}
				}
				if !errors.Is(err, plugin.ErrClosed) {
					t.Error(err)
				}
			})
		}
		for range 100 {
			<-cycles
		}
		check(t, r.plugin.Close())
		workers.Wait()
	})
	if in, out := strings.Count(output, "1"), strings.Count(output, "3"); in < 100 || in != out {
		t.Errorf("%d constructors and %d destructors ran", in, out)
	}
}

// cycle loads an image, launches its kernel "entry", and may unload it.
func cycle(r runner, img *image.Image, unload bool) error {
	p, err := r.device.Load(img)
	if err != nil {
		return err
	}
	k, err := p.Kernel("entry")
	if err == nil {
		err = r.queue.Launch(k, single)
	}
	if err == nil && unload {
		err = p.Unload()
	}
	return err
}

func TestSelectors(t *testing.T) {
	r := newRunner(t)
	all := r.plugin.Devices()
	if last, err := r.plugin.Device(plugin.Index(len(all) - 1)); err != nil || last != r.device {
		t.Errorf("the last device is %v, %v; want the CPU device", last, err)
	}
	if _, err := r.plugin.Device(plugin.Index(len(all))); !errors.Is(err, plugin.ErrNotFound) {
		t.Errorf("a number past the end gave %v", err)
	}
	if _, err := r.plugin.Device("npu"); !errors.Is(err, plugin.ErrInvalidArgument) {
		t.Errorf("an unknown name gave %v", err)
	}
	preferred, err := r.plugin.Device(plugin.Default)
	check(t, err)
	gpu, err := r.plugin.Device(plugin.GPU)
	if reason := r.plugin.WhyNoGPU(); reason == nil && gpu != preferred {
		t.Errorf("the default is %v; want the GPU", preferred.Properties())
	} else if reason != nil && (preferred != r.device || !errors.Is(err, plugin.ErrNotFound) || err.Error() != reason.Error()) {
		t.Errorf("without a GPU, the default is %v and asking for one gives %v", preferred.Properties(), err)
	}
}

func TestAnUnwantedProgramIsNotConstructed(t *testing.T) {
	r := newRunner(t)
	img := r.fixture("programs/stillborn.O2.spv")
	if _, err := r.device.LoadLinkedIf(func() bool { return true }, img, nil); err == nil {
		t.Fatal("its constructor did not fail")
	}
	if p, err := r.device.LoadLinkedIf(func() bool { return false }, img, nil); p != nil || err != nil {
		t.Errorf("got %v and %v, want neither a program nor the constructor's failure", p, err)
	}
}
