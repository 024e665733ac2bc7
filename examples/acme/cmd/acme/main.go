// Command acme is the zeoffload command with Acme's extension.
package main

import (
	"os"

	"example.com/acme"
	"github.com/zeoffload/zeoffload/harness"
)

func main() { os.Exit(harness.Main(os.Args[1:], acme.Extension())) }
