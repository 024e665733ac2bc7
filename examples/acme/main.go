// Command acme shows how a vendor builds its own zeoffload command. Its extension adds a device
// library, a C function that the library calls, a build option, and a count of launches:
//
//	go run ./examples/acme run examples/acme/kernels/survey.spv --device cpu --kernel survey --groups 4 --arg 'i32[4]'
package main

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
	"log"
	"os"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/harness"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/plugin"
)

//go:embed kernels/firmware.spv
var firmware []byte

func main() {
	images, err := image.Parse(firmware)
	if err != nil {
		log.Fatal(err)
	}
	var launches atomic.Int64
	acme := plugin.Extension{
		Name:      "acme",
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
	os.Exit(harness.Main(os.Args[1:], acme))
}
