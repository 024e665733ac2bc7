// Command zeoffload lists devices, and inspects and runs device images.
package main

import (
	"os"

	"github.com/zeoffload/zeoffload/harness"
)

func main() { os.Exit(harness.Main(os.Args[1:])) }
