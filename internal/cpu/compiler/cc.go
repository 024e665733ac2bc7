package compiler

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// CompilerVariable names the C compiler, if it is not to be the first of
// gcc, cc and clang on the PATH. $CC is not consulted, as it often names a
// cross compiler.
const CompilerVariable = "ZEOFFLOAD_CC"

// ErrNoCompiler matches the error for a machine without a C compiler.
var ErrNoCompiler = errors.New("the CPU device needs a C compiler to build kernels")

// flags are the same for every module: an image's options never reach the C compiler.
var flags = []string{
	"-x", "c", "-std=gnu11", "-O2", "-ftree-vectorize", "-w", "-pipe", "-flax-vector-conversions",
	"-fPIC", "-shared", "-nostartfiles", "-fno-plt", "-Wl,-z,noexecstack",
	// Memory is untyped, and an address may be anything.
	"-fno-strict-aliasing", "-fno-delete-null-pointer-checks",
	// Round each operation, but raise no exception and set no errno.
	"-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
	// A large frame must hit the stack's guard page, not step over it.
	"-fstack-clash-protection", "-fno-stack-protector",
	map[bool]string{true: "-march=native", false: "-mcpu=native"}[runtime.GOARCH == "amd64"],
}

type cCompiler struct {
	path     string
	identity []byte // changes when the compiler does, and is known without running it
}

func findCompiler() (*cCompiler, error) {
	candidates := []string{"gcc", "cc", "clang"}
	problem := "none of gcc, cc and clang is on the PATH"
	if name := os.Getenv(CompilerVariable); name != "" {
		candidates, problem = []string{name}, fmt.Sprintf("%s is %q, which is not a program", CompilerVariable, name)
	}
	for _, name := range candidates {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			return &cCompiler{path, fmt.Append(nil, path, info.Size(), info.ModTime().UnixNano(), flags)}, nil
		}
	}
	return nil, fmt.Errorf("%w, and %s: install gcc (on Debian, apt-get install gcc libc6-dev) or set %s", ErrNoCompiler, problem, CompilerVariable)
}

// compile returns a shared object.
func (c *cCompiler) compile(source []byte, extra ...string) (object []byte, err error) {
	dir, err := os.MkdirTemp("", "zeoffload-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the C compiler: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	output := filepath.Join(dir, "module.so")
	cmd := exec.Command(c.path, slices.Concat(flags, extra, []string{"-", "-o", output, "-lm"})...)
	cmd.Stdin = bytes.NewReader(source)
	cmd.Env = append(os.Environ(), "TMPDIR="+dir) // a killed compiler leaves its own files behind
	if log, err := cmd.CombinedOutput(); err != nil {
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("the C compiler %s failed: %v\n%s", c.path, err, log)))
	}
	return os.ReadFile(output)
}
