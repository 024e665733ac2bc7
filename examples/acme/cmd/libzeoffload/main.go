// Command libzeoffload is libzeoffload.so with Acme's extension. Package libzeoffload says how to build it.
package main

import (
	"example.com/acme"
	"github.com/zeoffload/zeoffload/libzeoffload"
)

func init() { libzeoffload.Extend(acme.Extension()) }

func main() {}
