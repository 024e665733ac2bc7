// Package clang builds OpenMP programs for tests and benchmarks. It uses the flags that users get from
// pkg-config, so that the tests exercise the same build as users do.
package clang

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// Compiler is one release of clang.
type Compiler struct {
	Name   string
	c, cxx string
	pkg    string   // pkg-config's name for its flags, or ""
	flags  []string // the flags to use if pkg is ""
	needs  []string // other programs that must be installed
}

// debian is the folder in which Debian installs LLVM 22's programs without a version suffix.
const debian = "/usr/lib/llvm-22"

var wrapper = []string{debian + "/bin/clang-linker-wrapper", debian + "/bin/llvm-offload-binary", "spirv-link"}

// The compilers.
var (
	V22 = Compiler{Name: "clang22", c: "clang-22", cxx: "clang++-22", pkg: "zeoffload-openmp-clang22", needs: []string{"pkg-config"}}
	V23 = Compiler{
		Name: "clang23", c: testenv.ToolPath("clang23", "bin", "clang"), cxx: testenv.ToolPath("clang23", "bin", "clang++"),
		pkg: "zeoffload-openmp", needs: []string{"pkg-config"},
	}
	// Debian is clang 22 without zeoffload's plugin. It builds optimised SPIR-V, and links against LLVM's own
	// libomptarget.
	Debian = V22.withLLVM("-fopenmp-targets=spirv64-intel", "--no-offloadlib", "-Wno-ignored-attributes",
		"-Xoffload-linker", "--allow-partial-linkage", "-Xoffload-linker", "--create-library")
	// HostPlugin builds for LLVM's own x86 plugin.
	HostPlugin = V22.withLLVM("-fopenmp-targets=x86_64-pc-linux-gnu")
)

func (c Compiler) withLLVM(flags ...string) Compiler {
	c.pkg = ""
	c.flags = slices.Concat(flags, []string{"-fopenmp", "-L" + debian + "/lib", "-lomptarget"})
	c.needs = append(slices.Clone(wrapper), debian+"/bin/llvm-offload-device-info")
	return c
}

// Path returns the name of the C compiler's program.
func (c Compiler) Path() string { return c.c }

// Find returns an error that names what is not installed.
func (c Compiler) Find() error {
	for _, program := range append([]string{c.c}, c.needs...) {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	return nil
}

// Build compiles and links a source file, against the libraries in lib.
func (c Compiler) Build(lib, source, output string, extra ...string) error {
	flags := c.flags
	program := c.c
	if filepath.Ext(source) == ".cpp" {
		program = c.cxx
	}
	if c.pkg != "" {
		text, err := exec.Command("pkg-config", "--cflags", "--libs", filepath.Join(lib, "pkgconfig", c.pkg+".pc")).CombinedOutput()
		if err != nil {
			return fmt.Errorf("pkg-config: %w\n%s", err, text)
		}
		flags = strings.Fields(string(text))
	}
	cmd := exec.Command(program, slices.Concat([]string{"-O2", source, "-o", output}, flags, extra)...)
	if log, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, log)
	}
	return nil
}
