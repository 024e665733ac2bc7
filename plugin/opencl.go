package plugin

import (
	"fmt"
	"sync"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// OpenCLDevices lists the OpenCL devices that zeoffload can drive, GPUs first. If there
// are none, the error says why. They are not among Devices, and none is ever the
// default, so the system's OpenCL runtimes are loaded only by a program that asks.
func (p *Plugin) OpenCLDevices() ([]Choice, error) {
	adapters, err := openCLAdapters()
	var choices []Choice
	for i, adapter := range adapters {
		choices = append(choices, Choice{Selector(fmt.Sprintf("%s:%d", OpenCL, i)), adapter.Properties()})
	}
	return choices, err
}

var openCLAdapters = sync.OnceValues(func() ([]*device.Adapter, error) {
	adapters, err := deviceAPI.DiscoverBackend(capi.Linked, spec.ZeoffloadBackendOpencl, false)
	if err != nil {
		return nil, errkind.Errorf(ErrNotFound, "no OpenCL device: %w", err)
	}
	return adapters, nil
})

func chooseOpenCL(index int) (*device.Adapter, error) {
	adapters, err := openCLAdapters()
	if err != nil {
		return nil, err
	}
	if index >= len(adapters) {
		return nil, errkind.Errorf(ErrNotFound, "no device opencl:%d: the last is opencl:%d", index, len(adapters)-1)
	}
	return adapters[index], nil
}
