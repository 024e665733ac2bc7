// Command zeoffload-clang-tools stands in for three LLVM programs that clang runs after compiling:
// llvm-offload-binary, spirv-link and clang-linker-wrapper. It is installed under all three names, and acts as
// the one that it is called by. Package tools has the implementations.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/zeoffload/zeoffload/internal/toolchain/tools"
)

func main() {
	name := filepath.Base(os.Args[0])
	tool := map[string]func(args []string) error{
		"llvm-offload-binary":  tools.Package,
		"spirv-link":           tools.LinkDevice,
		"clang-linker-wrapper": tools.LinkProgram,
	}[name]
	if tool == nil {
		fmt.Fprintln(os.Stderr, "zeoffload: this program is for clang to run, as llvm-offload-binary, spirv-link or clang-linker-wrapper")
		os.Exit(2)
	}
	err := tool(os.Args[1:])
	if err == nil {
		return
	}
	if child := new(exec.ExitError); !errors.As(err, &child) || !child.Exited() { // a child that exited has already printed its error
		fmt.Fprintln(os.Stderr, "zeoffload: error:", err)
	}
	os.Exit(1)
}
