package plugin_test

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

// The image's constructors fill in its global "trace", which its kernel scales.
func Example() {
	p := must(plugin.Open())
	defer func() { fmt.Println("closed:", p.Close()) }() // Close runs the destructors

	dev := must(p.Device(plugin.CPU)) // or plugin.Default, for a GPU if there is one
	images := must(image.ReadFile("../testdata/images/order.O2.spv"))
	program := must(dev.Load(images[0]))

	queue := must(dev.NewQueue())
	out := must(dev.Alloc(device.DeviceMemory, 4*4))
	grid := device.Grid{Groups: device.Dim{X: 1}, GroupSize: device.Dim{X: 4}}
	scaled := make([]int32, 4)
	err := errors.Join(
		queue.Launch(must(program.Kernel("scale")), grid, device.Pointer(out), device.Value[int32](10)),
		queue.Read(device.Bytes(scaled), out),
		queue.Wait(context.Background()),
	)
	fmt.Println(scaled, err)
	// Output:
	// [70 140 210 280] <nil>
	// closed: <nil>
}

// The program imports from "scale", which imports from "base". Each prints as it is constructed and destructed.
func ExampleWithLibraries() {
	read := func(name string) *image.Image {
		return must(image.ReadFile("../testdata/libraries/" + name + ".spv"))[0]
	}
	p := must(plugin.Open(plugin.WithLibraries(
		plugin.Library{Name: "scale", Image: read("scale")},
		plugin.Library{Name: "base", Image: read("base")},
	)))
	dev := must(p.Device(plugin.CPU))
	must(dev.Load(read("user")))
	if err := p.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// base up
	// scale up
	// user up
	// user down
	// scale down
	// base down
}

func ExampleExtension() {
	p := must(plugin.Open(plugin.WithExtensions(plugin.Extension{
		Name: "narrator",
		Observe: func(_ device.Properties, a device.Activity) error {
			if a.Kind == device.Constructing || a.Kind == device.Destructing {
				fmt.Println(a.Kind, a.Module, a.Functions)
			}
			return nil
		},
	})))
	dev := must(p.Device(plugin.CPU))
	images := must(image.ReadFile("../testdata/images/hello.spv"))
	must(dev.Load(images[0], device.WithName("hello")))
	if err := p.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1
	// construct hello [before()]
	// 3
	// destruct hello [after()]
}
