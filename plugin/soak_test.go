package plugin_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

var cycles = flag.Int("cycles", 50, "how many load/unload cycles, of 100 launches each; make soak runs 10,000")

type footprint struct{ HeapKiB, ResidentKiB, Mappings, Descriptors, Goroutines int }

func measure(t *testing.T) (f footprint) {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	maps, mapsErr := os.ReadFile("/proc/self/maps")
	sizes, sizesErr := os.ReadFile("/proc/self/statm")
	files, filesErr := os.ReadDir("/proc/self/fd")
	var total, resident int
	_, err := fmt.Sscan(string(sizes), &total, &resident)
	check(t, errors.Join(mapsErr, sizesErr, filesErr, err))
	return footprint{
		HeapKiB:     int(stats.HeapAlloc >> 10),
		ResidentKiB: resident * os.Getpagesize() >> 10,
		Mappings:    strings.Count(string(maps), "\n"),
		Descriptors: len(files),
		Goroutines:  runtime.NumGoroutine(),
	}
}

func TestLoadsAndLaunchesLeaveTheProcessAsItWas(t *testing.T) {
	r := newRunner(t, libraries(t, "base", "scale"))
	user := r.fixture("libraries/user.spv")
	run := func(n int) footprint {
		testenv.Stdout(t, func() {
			for range n {
				check(t, work(r.plugin, plugin.CPU, user))
				p := r.load(user)
				values, err := r.device.Alloc(device.DeviceMemory, 256)
				check(t, err)
				for range 100 {
					r.launch(p, "apply", device.Grid{Groups: device.Dim{X: 4}, GroupSize: device.Dim{X: 16}}, device.Pointer(values))
				}
				check(t, errors.Join(values.Free(), r.queue.Wait(context.Background()), p.Unload()))
			}
		})
		return measure(t)
	}
	before := run(*cycles / 10)
	after := run(*cycles)
	t.Logf("after a tenth as many to warm up: %+v\nafter %d cycles: %+v", before, *cycles, after)
	// The margins allow for new threads, each of which gets a stack and a malloc arena.
	if after.HeapKiB > before.HeapKiB+256 || after.ResidentKiB > before.ResidentKiB+16<<10 || after.Mappings > before.Mappings+40 ||
		after.Descriptors > before.Descriptors || after.Goroutines > before.Goroutines+runtime.NumCPU() {
		t.Error("the process has grown")
	}
}
