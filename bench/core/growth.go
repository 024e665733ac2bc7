package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/bench"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/plugin"
)

// cost is the time of one load and the peak memory of its process, or of its C
// compiler if that is more.
type cost struct {
	took time.Duration
	peak float64 // in MiB
}

// growth loads images with many constructors, each time in a process of its own.
func growth(dir string) {
	const few, many = 1000, 10_000
	smallCold, smallWarm := measure(dir, few)
	largeCold, largeWarm := measure(dir, many)
	fmt.Printf("%-18s %20d %20d  growth in time, memory\n", "constructors", few, many)
	for _, row := range []struct {
		title        string
		small, large cost
	}{{"cold", smallCold, largeCold}, {"warm cache", smallWarm, largeWarm}} {
		fmt.Printf("%-18s %20v %20v  %.1fx, %.1fx\n", row.title, row.small, row.large,
			float64(row.large.took)/float64(row.small.took), row.large.peak/row.small.peak)
	}
}

func (c cost) String() string { return fmt.Sprintf("%s, %.0f MiB", bench.Format(c.took), c.peak) }

// measure returns the cost of the first load, and the least of the next few.
func measure(dir string, constructors int) (cold, warm cost) {
	symbols := make([]string, constructors)
	for i := range symbols { // scattered priorities, so that each entry needs a copy of its own
		symbols[i] = fmt.Sprintf("__init_array_object_f%d_%d", i, i*7919%65536)
	}
	path := filepath.Join(dir, "many.spv")
	bench.Check(os.WriteFile(path, spvtest.Logging(symbols), 0o600))
	cold, warm = loadInChild(dir, path), cost{math.MaxInt64, math.Inf(1)}
	for range 9 {
		c := loadInChild(dir, path)
		warm = cost{min(warm.took, c.took), min(warm.peak, c.peak)}
	}
	return cold, warm
}

func loadInChild(dir, path string) (c cost) {
	child := exec.Command(bench.Must(os.Executable()), path)
	child.Env, child.Stderr = append(os.Environ(), settings.CacheDir+"="+dir), os.Stderr
	bench.Must(fmt.Sscan(string(bench.Must(child.Output())), &c.took, &c.peak))
	return c
}

// loadOnce is the child's side of loadInChild.
func loadOnce(path string) {
	code := bench.Must(os.ReadFile(path))
	d := bench.Must(bench.Must(plugin.Open()).Device(plugin.CPU))
	start := time.Now()
	bench.Must(load(d, code))
	took := time.Since(start)
	var compiler syscall.Rusage
	bench.Check(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &compiler))
	fmt.Println(int64(took), float64(max(ownPeak(), compiler.Maxrss))/1024)
}

// ownPeak is in KiB. getrusage would count the parent's memory, from before the exec.
func ownPeak() (kib int64) {
	_, rest, _ := strings.Cut(string(bench.Must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	bench.Must(fmt.Sscan(rest, &kib))
	return kib
}
