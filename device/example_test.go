package device_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/plugin"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// The kernel is y[i] += a * x[i].
func Example() {
	p := must(plugin.Open())
	defer func() { fmt.Println("closed:", p.Close()) }()
	dev := must(p.Device(plugin.CPU))
	images := must(image.ReadFile("../testdata/programs/portable.O2.spv"))
	program := must(dev.Load(images[0]))
	axpy := must(program.Kernel("axpy"))

	y := must(device.Upload(dev, device.DeviceMemory, []float32{1, 2, 3, 4}))
	x := must(device.Upload(dev, device.DeviceMemory, []float32{10, 20, 30, 40}))
	queue := must(dev.NewQueue())
	grid := must(axpy.SuggestGrid(device.Dim{X: 4}))
	err := errors.Join(
		queue.Launch(axpy, grid, device.Pointer(y), device.Pointer(x), device.Value[float32](0.5)),
		x.Free(), // this takes effect after the launch
		queue.Wait(context.Background()),
	)
	fmt.Println(must(device.Download[float32](y)), err)
	// Output:
	// [6 12 18 24] <nil>
	// closed: <nil>
}

// One queue fills memory. Another waits for that, and then calls the host.
func ExampleQueue_WaitFor() {
	p := must(plugin.Open())
	defer func() { fmt.Println("closed:", p.Close()) }()
	dev := must(p.Device(plugin.CPU))
	producer, consumer := must(dev.NewQueue()), must(dev.NewQueue())
	memory := must(dev.Alloc(device.HostMemory, 6))

	fillErr := producer.Fill(memory, []byte("ab"))
	filled := must(producer.Record())
	fmt.Println(errors.Join(
		fillErr,
		consumer.WaitFor(filled),
		filled.Close(),
		consumer.Call(func(error) { fmt.Printf("%s\n", must(device.View[byte](memory))) }),
		consumer.Wait(context.Background()),
	))
	// Output:
	// ababab
	// <nil>
	// closed: <nil>
}
