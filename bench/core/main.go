// Command core measures launches, a streaming kernel and loads beside Intel's
// CPU OpenCL runtime, and how a load grows with the number of constructors.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/bench"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

//go:embed kernels.spv
var kernels []byte

const ours, theirs = "zeoffload", "Intel CPU OpenCL"

// rig is the two runtimes, with kernels.spv built on each.
type rig struct {
	device  *plugin.Device
	queue   *device.Queue
	program *plugin.Program

	peer        *clpeer.Device
	peerProgram *clpeer.Program

	table bench.Table
}

func main() {
	if len(os.Args) > 1 {
		loadOnce(os.Args[1])
		return
	}
	dir := bench.Must(os.MkdirTemp("", "zeoffload-bench-"))
	bench.Check(os.Setenv(settings.CacheDir, dir))
	p := bench.Must(plugin.Open())
	r := &rig{device: bench.Must(p.Device(plugin.CPU)), peer: bench.Must(clpeer.Open(clpeer.Intel))}
	r.queue = bench.Must(r.device.NewQueue())
	r.program = bench.Must(load(r.device, kernels))
	r.peerProgram = bench.Must(r.peer.Build(kernels, ""))
	fmt.Printf("%s, %d cores\n\n", r.peer.Name, runtime.GOMAXPROCS(0))

	allocations := r.launch()
	r.triad()
	r.load(dir)
	bench.Check(r.table.Print(os.Stdout))
	fmt.Printf("\nGo allocations in a launch and wait: %v\n\n", allocations)
	bench.Check(errors.Join(r.peer.Close(), p.Close()))
	growth(dir)
	bench.Check(os.RemoveAll(dir))
}

func load(d *plugin.Device, code []byte) (*plugin.Program, error) {
	images, err := image.Parse(code)
	if err != nil {
		return nil, err
	}
	return d.Load(images[0])
}

// contenders launch a kernel over items work-items and wait for it.
func (r *rig) contenders(name string, items, groupSize int, args []device.Arg, peerArgs []clpeer.Arg) []bench.Contender {
	k, peer := bench.Must(r.program.Kernel(name)), bench.Must(r.peerProgram.Kernel(name))
	bench.Check(peer.SetArgs(peerArgs...))
	grid := device.Grid{Groups: device.Dim{X: items / groupSize}, GroupSize: device.Dim{X: groupSize}}
	global, local := []int{items}, []int{groupSize}
	return []bench.Contender{
		{Name: ours, Run: func() error { return errors.Join(r.queue.Launch(k, grid, args...), r.queue.Wait(context.Background())) }},
		{Name: theirs, Run: func() error { return errors.Join(peer.Launch(global, local), r.peer.Finish()) }},
	}
}

func (r *rig) launch() (allocations float64) {
	both := r.contenders("empty", 1, 1, nil, nil)
	r.table.Add("launch and wait, empty kernel", bench.Must(bench.Compare(time.Second, both...)))
	return testing.AllocsPerRun(1000, func() { bench.Check(both[0].Run()) })
}

func (r *rig) triad() {
	const n, groupSize, scale = 1 << 24, 256, 3
	a, b, c := make([]float32, n), make([]float32, n), make([]float32, n)
	want := make([]float32, n)
	for i := range want { // small whole numbers, so a fused multiply-add gives the same
		b[i], c[i] = float32(i%1000), float32(i%7)
		want[i] = b[i] + scale*c[i]
	}
	var (
		memory      []device.Memory
		peerBuffers []*clpeer.Buffer
	)
	for _, values := range [][]float32{a, b, c} {
		m := bench.Must(r.device.Alloc(device.DeviceMemory, 4*n))
		bench.Check(r.queue.Write(m, device.Bytes(values)))
		memory, peerBuffers = append(memory, m), append(peerBuffers, bench.Must(r.peer.Upload(device.Bytes(values))))
	}
	both := r.contenders("triad", n, groupSize,
		[]device.Arg{device.Pointer(memory[0]), device.Pointer(memory[1]), device.Pointer(memory[2]), device.Value[float32](scale)},
		[]clpeer.Arg{clpeer.Pointer(peerBuffers[0]), clpeer.Pointer(peerBuffers[1]), clpeer.Pointer(peerBuffers[2]), clpeer.Value[float32](scale)})
	r.table.Add("triad, 3 x 64 MiB", bench.Must(bench.Compare(3*time.Second, both...)))

	bench.Check(errors.Join(r.queue.Read(device.Bytes(b), memory[0]), r.queue.Wait(context.Background()), peerBuffers[0].Read(device.Bytes(c))))
	if !slices.Equal(b, want) || !slices.Equal(c, want) {
		bench.Check(errors.New("triad gave wrong values"))
	}
}

// load sets reading, building and constructing against the peer's build alone.
func (r *rig) load(cacheDir string) {
	code := bench.Must(os.ReadFile(testenv.Path("testdata/images/order.O2.spv")))
	program := bench.Must(load(r.device, code))
	reload := func() (err error) {
		program, err = load(r.device, code)
		return err
	}
	results := bench.Must(bench.Compare(3*time.Second,
		bench.Contender{Name: ours, Run: reload, Setup: func() error { return errors.Join(program.Unload(), os.RemoveAll(cacheDir)) }},
		bench.Contender{Name: ours, Run: reload, Setup: func() error { return program.Unload() }},
		bench.Contender{Name: theirs, Run: func() error {
			_, err := r.peer.Build(code, "")
			return err
		}}))
	r.table.Add("load order.O2.spv and construct, cold", []bench.Result{results[0], results[2]})
	r.table.Add("the same from a warm cache", results[1:])
}
