package main

import (
	"math/rand/v2"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
)

// shapes returns the launches of shapes.cl.
func shapes() []benchmark {
	const long, side, small, rates = 1 << 22, 2048, 512, 13824
	random := rand.New(rand.NewPCG(3, 4))
	reals, temperatures := make([]float32, 4*long), make([]float64, rates)
	for i := range reals {
		reals[i] = random.Float32()
	}
	for i := range temperatures {
		temperatures[i] = 900 + 200*random.Float64()
	}
	in := func(count int) runner.Arg { return runner.Arg{Buffer: device.Bytes(reals[len(reals)-count:])} }
	launch := func(name string, r result, items, size [2]int, args ...runner.Arg) benchmark {
		groups := [3]int{items[0] / size[0], items[1] / size[1], 1}
		return benchmark{runner.Job{Kernel: name, Groups: groups, GroupSize: [3]int{size[0], size[1], 1}, Args: args}, r}
	}
	row := func(length int) [2]int { return [2]int{length, 1} }
	return []benchmark{
		launch("row_walk", floats, row(side), row(32), out(4*side), in(long), in(side), integer(side)),
		launch("cursors4", exact, row(long/64), row(256), out(4*long), in(long), integer(8)),
		launch("narrow_tile", floats, [2]int{small / 2, small / 4}, [2]int{8, 8}, out(4*small*small), in(small*small), in(2*small*small), integer(small)),
		launch("subgroup_dot", floats, row(16*4096), row(16), out(4*4096), in(long), in(4096), integer(4096)),
		launch("streams4", floats, row(long/16), row(256), out(long/4), in(4*long)),
		launch("many_exp", doubles, row(rates), row(128), out(8*160*rates), runner.Arg{Buffer: device.Bytes(temperatures)}),
	}
}
