// Command zeoffload compiles, inspects, runs and tests device images, and lists the devices:
//
//	zeoffload run kernels.spv --kernel scale --groups 2 --arg 'i32[8]'
//
// The whole command is in package harness, so that a vendor can build it with extensions.
package main

import (
	"os"

	"github.com/zeoffload/zeoffload/harness"
)

func main() { os.Exit(harness.Main(os.Args[1:])) }
