package opencl_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
	"github.com/zeoffload/zeoffload/plugintest"
)

func TestTheDeviceGetsTheSPIRVOfAPortableBinary(t *testing.T) {
	selector := clpeer.Selector(t, clpeer.Intel)
	p, err := plugin.Open()
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	d, err := p.Device(selector)
	check(t, err)
	images, err := image.Parse(testenv.Fixture(t, "programs/tangents.O2.spv"))
	check(t, err)
	if _, err := d.BuildPortable(images[0]); !errors.Is(err, plugin.ErrInvalidArgument) {
		t.Errorf("building on the OpenCL device gave %v", err)
	}
	cpu, err := p.Device(plugin.CPU)
	check(t, err)
	binary, err := cpu.BuildPortable(images[0])
	check(t, err)
	images, err = image.Parse(binary)
	check(t, err)
	program, err := d.Load(images[0])
	check(t, err)
	k, err := program.Kernel("tangents")
	check(t, err)
	queue, err := d.NewQueue()
	check(t, err)
	out := plugintest.Buffer(t, d, make([]int32, 4))
	check(t, queue.Launch(k, device.Cover(4, 4), device.Pointer(out.Memory())))
	check(t, queue.Wait(t.Context()))
	got, err := out.Download()
	if want := []int32{0, 1557, -2186, -143}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
