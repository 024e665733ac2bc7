// Command libzeoffload is the one Go shared library behind zeoffload's C
// libraries. Those are shims over it, as a process can hold only one Go runtime.
package main

import "C"

func main() {}
