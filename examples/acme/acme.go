// Package acme shows how a vendor extends zeoffload. The folder cmd has its own command and its own libzeoffload.so:
//
//	go run ./cmd/acme run kernels/survey.spv --device cpu --kernel survey --groups 4 --arg 'i32[4]'
package acme

/*
#include <stdint.h>

const char *acme_sensor(const uint64_t *args, uint64_t *result) {
  uint32_t channel = args[0];
  *result = 290 + channel;
  return channel < 4 ? 0 : "there are only 4 channels";
}
*/
import "C"

import (
	_ "embed"
	"fmt"
	"os"
	"sync/atomic"

	"example.com/acme/simulator"
	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/plugin"
)

//go:embed kernels/firmware.spv
var firmware []byte

// devices live as long as the process, so every extension has the same ones.
var devices = []backend.Device{new(simulator.Device)}

// Extension adds a device, a device library, a C function that the library calls, a build option, and a count of launches.
func Extension() plugin.Extension {
	images, err := image.Parse(firmware)
	if err != nil {
		panic(err) // the file is part of the program
	}
	var launches atomic.Int64
	return plugin.Extension{
		Name:      "acme",
		Drivers:   []plugin.Driver{{Backend: func() ([]backend.Device, error) { return devices, nil }}},
		Libraries: []plugin.Library{{Name: "firmware", Image: images[0]}},
		Imports:   []plugin.Import{{Name: "acme_sensor", Function: C.acme_sensor}},
		Transform: func(img *image.Image, _ device.Properties) error {
			img.CompileOptions += " -cl-denorms-are-zero"
			return nil
		},
		Observe: func(_ device.Properties, a device.Activity) error {
			if a.Kind == device.Launching {
				launches.Add(1)
			}
			return nil
		},
		Close: func() error {
			_, err := fmt.Fprintln(os.Stderr, "acme: launches:", launches.Load())
			return err
		},
	}
}
