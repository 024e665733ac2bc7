package main

import (
	"errors"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/bench"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// crashesOclgrind is the kernel in which Oclgrind 21.10 takes a float3 for uninitialised, and then ends the process.
const crashesOclgrind = "bodies"

// costOfChecks gives Oclgrind, which interprets, far smaller launches. Its
// searches for races and for uninitialised values are turned on, as ours are.
func costOfChecks(code []byte, wanted *regexp.Regexp) {
	runtime.LockOSThread() // Oclgrind's search for uninitialised values crashes on any thread but the one that made its context
	bench.Check(os.Setenv(settings.VectorBits, "0"))
	bench.Check(os.Setenv("OCLGRIND_DATA_RACES", "1"))
	bench.Check(os.Setenv("OCLGRIND_UNINITIALIZED", "1"))
	checked, scalar, oclgrind := bench.Must(runner.Ours(plugin.WithCheck())), bench.Must(runner.Ours()), bench.Must(runner.Peer(clpeer.Oclgrind))
	ours, source := bench.Must(checked.Build(code)), bench.Must(os.ReadFile(testenv.Path("bench/kernels/suite.cl")))
	compare := func(cases []benchmark, name string, other runner.Program, ratio func(ours, other bench.Result) float64) (ratios []float64) {
		var table bench.Table
		for _, b := range cases {
			if wanted.MatchString(b.Kernel) {
				results := measure(b, []string{"with checks", name}, []runner.Program{ours, other})
				table.Add(b.Kernel, results)
				ratios = append(ratios, ratio(results[0], results[1]))
			}
		}
		bench.Check(table.Print(os.Stdout))
		return ratios
	}
	summarise("Time with checks over time without", compare(suite(1), "scalar", bench.Must(scalar.Build(code)), func(ours, other bench.Result) float64 { return other.Speedup(ours) }))
	small := slices.DeleteFunc(suite(5), func(b benchmark) bool { return b.Kernel == crashesOclgrind })
	summarise("Our speed against Oclgrind", compare(small, oclgrind.Name(), bench.Must(oclgrind.Build(source)), bench.Result.Speedup))
	bench.Check(errors.Join(checked.Close(), scalar.Close(), oclgrind.Close()))
}
