package main

import (
	"math/rand/v2"
	"slices"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
)

// result says how a kernel's output is compared with a peer's.
type result int

const (
	exact result = iota
	floats
	doubles
)

type benchmark struct {
	runner.Job
	result result
}

func out(size int) runner.Arg { return runner.Arg{Buffer: make([]byte, size)} }

func integer(n int) runner.Arg { return runner.Arg{Value: device.Bytes([]int32{int32(n)})} }

// suite returns the launches of suite.cl. With a shift, each side of a square is halved so
// many times, and each length quartered.
func suite(shift int) []benchmark {
	long, side, small := 1<<22>>(2*shift), 2048>>shift, 512>>shift
	random := rand.New(rand.NewPCG(1, 2))
	reals, words := make([]float32, 2*long+64), make([]uint32, long)
	for i := range reals {
		reals[i] = random.Float32()
	}
	for i := range words {
		words[i] = random.Uint32()
	}
	wide := make([]float64, long/2)
	for i := range wide {
		wide[i] = random.Float64()
	}
	a, b, bits := runner.Arg{Buffer: device.Bytes(reals[:long+64])}, runner.Arg{Buffer: device.Bytes(reals[long:])}, runner.Arg{Buffer: device.Bytes(words)}
	sorted := runner.Arg{Buffer: device.Bytes(slices.Sorted(slices.Values(reals[:4096])))}
	line := func(name string, r result, items int, args ...runner.Arg) benchmark {
		return benchmark{runner.Job{Kernel: name, Groups: [3]int{max(items/256, 1), 1, 1}, GroupSize: [3]int{256, 1, 1}, Args: args}, r}
	}
	square := func(name string, r result, side int, args ...runner.Arg) benchmark {
		return benchmark{runner.Job{Kernel: name, Groups: [3]int{side / 16, side / 16, 1}, GroupSize: [3]int{16, 16, 1}, Args: args}, r}
	}
	local, bodies := runner.Arg{Local: 1024}, 4096>>shift
	return []benchmark{
		line("triad", floats, long, out(4*long), a, b, runner.Arg{Value: device.Bytes([]float32{3})}, integer(long-5)),
		line("scale_doubles", doubles, long/4, out(4*long), runner.Arg{Buffer: device.Bytes(wide)}),
		line("grey", exact, long, out(long), bits),
		square("heat", floats, side, out(4*long), a, integer(side), integer(side)),
		square("heat_by_rows", floats, side, out(4*long), a, integer(side)),
		square("blur", floats, side, out(4*long), a, integer(side), integer(side)),
		square("life", exact, side, out(long), bits, integer(side), integer(side)),
		line("sum", floats, long, out(long/64), a, local),
		line("dot_product", floats, long/16, out(long/1024), a, b, integer(4096)),
		line("prefix_sum", exact, long, out(4*long), bits, local),
		square("tiled_product", floats, small, out(4*small*small), a, b, integer(small)),
		square("transpose", exact, side, out(4*long), a, integer(side)),
		line("bodies", floats, bodies, out(16*max(bodies, 256)), a, integer(bodies)),
		square("plain_product", floats, small, out(4*small*small), a, b, integer(small)),
		line("row_products", floats, side, out(4*max(side, 256)), a, b, integer(side/max(256/side, 1))),
		line("filter", floats, long/4, out(long), a, b, integer(64)),
		square("mandelbrot", exact, side/2, out(long), integer(side/2), integer(256)),
		line("collatz", exact, long/16, out(long/4)),
		line("search", exact, long/4, out(long), b, sorted, integer(4096)),
		line("sparse_rows", floats, long/8, out(long/2), a, b, bits),
		line("primes", exact, long/16, out(long/4)),
		line("options", floats, long/4, out(long), a, b),
		line("waves", floats, long/4, out(long), a, b),
		line("softplus", doubles, long/4, out(2*long), a),
		line("histogram", exact, long/16, out(1024), bits, integer(16)),
		line("scattered_counts", exact, long/4, out(4<<16), bits),
		line("count_above", exact, long, out(4), a),
	}
}
