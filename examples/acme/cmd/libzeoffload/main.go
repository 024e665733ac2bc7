// Command libzeoffload is libzeoffload.so with Acme's extension. The Makefile builds it.
package main

import (
	"example.com/acme"
	"github.com/zeoffload/zeoffload/libzeoffload"
)

func init() { libzeoffload.Extend(acme.Extension) }

func main() {}
