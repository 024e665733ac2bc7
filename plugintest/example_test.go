package plugintest_test

import (
	"fmt"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/plugintest"
)

func Example() {
	test := func(t testing.TB) {
		p := plugintest.Load(t, "../testdata/images/order.O2.spv")
		fmt.Println("after the constructors:", plugintest.Global[int32](p, "trace"))

		out := plugintest.Upload(p, make([]int32, 4))
		grid := device.Grid{Groups: device.Dim{X: 4}}
		if err := p.Run("scale", grid, device.Pointer(out), device.Value(int32(10))); err != nil {
			t.Fatal(err)
		}
		fmt.Println("from the kernel:", plugintest.Download[int32](p, out))
	}
	// That function would be the body of a test. An example has no testing.T, so this
	// borrows a testing.B, and skips to stop the benchmark after one run.
	testing.Benchmark(func(b *testing.B) {
		test(b)
		b.SkipNow()
	})
	// Output:
	// after the constructors: [7 14 21 28 0 0 0 0]
	// from the kernel: [70 140 210 280]
}
