// Command kernels runs a suite of kernels, from one SPIR-V image, on the CPU
// device, on Intel's CPU OpenCL runtime and on PoCL, and compares their results
// and their times.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/bench"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

var (
	only      = flag.String("run", "", "time only the kernels, or the `build`, that match")
	imagePath = flag.String("image", testenv.Path("bench/kernels/suite.spv"), "suite.cl, compiled")
	checks    = flag.Bool("checks", false, "time --check, beside unchecked scalar code and Oclgrind")
	budget    = flag.Duration("time", 1500*time.Millisecond, "for each kernel")
)

func main() {
	flag.Parse()
	wanted, code := bench.Must(regexp.Compile(*only)), bench.Must(os.ReadFile(*imagePath))
	dir := bench.Must(os.MkdirTemp("", "zeoffload-bench-"))
	bench.Check(errors.Join(os.Setenv(settings.CacheDir, dir+"/ours"), os.Setenv("POCL_CACHE_DIR", dir+"/pocl")))
	fmt.Printf("%s, %d cores\n\n", compiler.Processor()["model name"], runtime.GOMAXPROCS(0))

	if *checks {
		costOfChecks(code, wanted)
	} else {
		speed(code, suite(0), wanted, dir)
		speed(bench.Must(os.ReadFile(testenv.Path("bench/kernels/shapes.spv"))), shapes(), wanted, dir)
	}
	bench.Check(os.RemoveAll(dir))
}

func speed(code []byte, launches []benchmark, wanted *regexp.Regexp, dir string) {
	runtimes := []runner.Runtime{bench.Must(runner.Ours()), bench.Must(runner.Peer(clpeer.Intel)), bench.Must(runner.Peer(clpeer.PoCL))}
	var (
		names    []string
		programs []runner.Program
	)
	for _, r := range runtimes {
		names, programs = append(names, r.Name()), append(programs, bench.Must(r.Build(code)))
	}
	var (
		table  bench.Table
		ratios []float64
	)
	for _, b := range launches {
		if wanted.MatchString(b.Kernel) {
			results := measure(b, names, programs)
			table.Add(b.Kernel, results)
			ratios = append(ratios, min(results[0].Speedup(results[1]), results[0].Speedup(results[2])))
		}
	}
	if wanted.MatchString("build") { // PoCL leaves most of its build to the first launch
		table.Add("cold build", bench.Must(bench.Compare(0, builder(runtimes[0], code, dir), builder(runtimes[1], code, dir))))
	}
	bench.Check(table.Print(os.Stdout))
	summarise("Our speed against the faster peer on each kernel", ratios)
	for _, r := range runtimes {
		bench.Check(r.Close())
	}
}

// measure first checks our result against each peer's.
func measure(b benchmark, names []string, programs []runner.Program) []bench.Result {
	var (
		contenders []bench.Contender
		ours       []byte
	)
	for i, p := range programs {
		l := bench.Must(p.Prepare(b.Job))
		defer func() { bench.Check(l.Close()) }()
		bench.Check(l.Run())
		if out := bench.Must(l.Read(0)); i == 0 {
			ours = out
		} else if err := b.result.differ(ours, out); err != nil {
			bench.Check(fmt.Errorf("%s, against %s: %w", b.Kernel, names[i], err))
		}
		contenders = append(contenders, bench.Contender{Name: names[i], Run: l.Run})
	}
	return bench.Must(bench.Compare(*budget, contenders...))
}

func builder(r runner.Runtime, code []byte, cacheDir string) bench.Contender {
	return bench.Contender{Name: r.Name(), Setup: func() error { return os.RemoveAll(cacheDir + "/ours") }, Run: func() error {
		_, err := r.Build(code)
		return err
	}}
}

func summarise(title string, ratios []float64) {
	if len(ratios) == 0 {
		return
	}
	logSum := 0.0
	for _, r := range ratios {
		logSum += math.Log(r)
	}
	fmt.Printf("\n%s: geometric mean %.2fx, least %.2fx, most %.2fx\n\n", title, math.Exp(logSum/float64(len(ratios))), slices.Min(ratios), slices.Max(ratios))
}
