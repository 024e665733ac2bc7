// Command libzeoffload is libzeoffload.so with no extensions. Package libzeoffload has its code.
// The folders beside this file are the C libraries that forward to it.
package main

import _ "github.com/zeoffload/zeoffload/libzeoffload"

func main() {}
