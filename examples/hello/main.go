// Command hello is the README's example. A constructor builds a table on the device, and a kernel looks numbers
// up in it. Run it with: make run
package main

//go:generate go tool zeoffload gen squares.clcpp

import (
	"context"
	"fmt"
	"log"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/plugin"
)

func main() {
	p := must(plugin.Open())
	dev := must(p.Device(plugin.Default)) // the first GPU, or else the CPU
	queue := must(dev.NewQueue())

	kernels := must(LoadKernels(dev)) // runs the constructor
	digits := must(device.UploadBuffer(dev, device.DeviceMemory, []int32{3, 5, 7}))
	check(kernels.Square(queue, device.Cover(3, 1), digits))
	check(queue.Wait(context.Background()))
	fmt.Println(must(digits.Download()))

	check(p.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
