// Command lifecycle shows the whole life of a device image. It loads the image, which runs its
// constructors, launches a kernel, and closes the plugin, which runs its destructors. Run it with: make run
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/plugin"
)

//go:embed kernels/histogram.spv
var code []byte // histogram.cpp, compiled by clang 23

func main() {
	if err := run(plugin.Default); err != nil {
		log.Fatal(err)
	}
}

func run(which plugin.Selector) (err error) {
	images, err := image.Parse(code)
	if err != nil {
		return err
	}
	p, err := plugin.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }() // the destructors run here
	dev, err := p.Device(which)
	if err != nil {
		return err
	}
	log.SetFlags(0)
	log.Println("device:", dev.Properties().Name)

	program, err := dev.Load(images[0]) // the constructors run here
	if err != nil {
		return err
	}
	values := []int32{3, 99, 42, 17, 64, 25, 80, 8}
	fmt.Println("kernel: values ", values)
	if err := classify(dev, program, values); err != nil {
		return err
	}
	fmt.Println("kernel: buckets", values)
	return nil
}

func classify(dev *plugin.Device, program *plugin.Program, values []int32) error {
	kernel, err := program.Kernel("classify")
	if err != nil {
		return err
	}
	queue, err := dev.NewQueue()
	if err != nil {
		return err
	}
	data := device.Bytes(values)
	buffer, err := dev.Alloc(device.DeviceMemory, len(data))
	if err != nil {
		return err
	}
	grid := device.Grid{Groups: device.Dim{X: 2}, GroupSize: device.Dim{X: len(values) / 2}}
	return errors.Join(
		queue.Write(buffer, data),
		queue.Launch(kernel, grid, device.Pointer(buffer)),
		queue.Read(data, buffer),
		queue.Wait(context.Background()),
		buffer.Free(),
	)
}
