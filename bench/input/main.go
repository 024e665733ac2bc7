// Command input shows how the cost of reading each kind of file grows with its size.
package main

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/cli/testcase"
	"github.com/zeoffload/zeoffload/internal/testing/bench"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func main() {
	dir := bench.Must(os.MkdirTemp("", "zeoffload-bench-"))
	defer func() { bench.Check(os.RemoveAll(dir)) }()
	container := bench.Must(os.ReadFile(testenv.Path("testdata", "images", "order.v2.offload")))
	readImage := func(path string) { bench.Must(image.ReadFile(path)) }
	scan := func(path string) { bench.Must(elfscan.Scan(bench.Must(os.ReadFile(path)), elfscan.Constructor)) }
	readCase := func(path string) { bench.Must(testcase.Read(path)) }
	const head = "version = 1\nimages = 'a'\nlaunch.kernel = 'k'\n[buffers]\nb = 'f32[1]'\n"

	fmt.Printf("%-28s %28s %28s  growth in time, memory\n", "CPU time, bytes allocated", "usual size", "ten times that")
	for _, kind := range []struct {
		title string
		n     int
		make  func(n int) []byte
		read  func(path string)
	}{
		{"SPIR-V, constructors", 2000, func(n int) []byte { return spvtest.Logging(symbols(n)) }, readImage},
		{"OffloadBinary, images", 100, func(n int) []byte { return bytes.Repeat(container, n) }, readImage},
		{"ELF, symbols", 10_000, func(n int) []byte { return elftest.Build(elf.EM_NONE, elftest.Symbols(symbols(n)...)...) }, scan},
		{"test case, values", 10_000, func(n int) []byte {
			return []byte(head + "[[expect]]\nbuffer = 'b'\nvalues = [" + strings.Repeat("1.25, ", n) + "]")
		}, readCase},
		{"test case, tables", 300, func(n int) []byte {
			return []byte(head + strings.Repeat("[[expect]]\nbuffer = 'b'\nvalues = [1]\n", n))
		}, readCase},
		{"test case, keys", 100, func(n int) []byte { return []byte(head + strings.Join(symbols(n), " = 'i8[1]'\n") + " = 'i8[1]'") }, readCase},
	} {
		small := measure(dir, kind.make(kind.n), kind.read)
		large := measure(dir, kind.make(10*kind.n), kind.read)
		fmt.Printf("%-28s %28v %28v  %.1fx, %.1fx\n", fmt.Sprint(kind.title, ": ", kind.n), small, large,
			float64(large.took)/float64(small.took), float64(large.allocated)/float64(small.allocated))
	}
}

func symbols(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("__init_array_object_f%06d_101", i)
	}
	return names
}

type cost struct {
	size, allocated int
	took            time.Duration
}

func (c cost) String() string {
	return fmt.Sprintf("%d KiB: %s, %d KiB", c.size>>10, bench.Format(c.took), c.allocated>>10)
}

// measure returns the shortest of several runs, with the garbage collector off during each.
func measure(dir string, data []byte, read func(path string)) cost {
	path := filepath.Join(dir, "input")
	bench.Check(os.WriteFile(path, data, 0o600))
	c := cost{size: len(data), took: math.MaxInt64}
	gcPercent := debug.SetGCPercent(-1)
	defer debug.SetGCPercent(gcPercent)
	for range 7 {
		runtime.GC()
		c.allocated = testenv.Allocated(func() {
			start := cpuTime()
			read(path)
			c.took = min(c.took, cpuTime()-start)
		})
	}
	return c
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	bench.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
