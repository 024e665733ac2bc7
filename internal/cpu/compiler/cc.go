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
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/settings"
)

// CompilerVariable is for tests.
const CompilerVariable = settings.CC

// ErrNoCompiler matches the error for a machine without a C compiler.
var ErrNoCompiler = errors.New("the CPU device needs a C compiler to build kernels")

// The flags are the same for every module: an image's options never reach the C compiler.
var (
	flags = []string{
		"-std=gnu11", "-w", "-pipe", "-flax-vector-conversions", "-fPIC", "-fno-plt", "-fno-asynchronous-unwind-tables",
		// Memory is untyped, and an address may be anything.
		"-fno-strict-aliasing", "-fno-delete-null-pointer-checks",
		// Round each operation, but raise no exception and set no errno.
		"-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
		// A large frame must hit the stack's guard page, not step over it.
		"-fstack-clash-protection", "-fno-stack-protector",
	}
	hotFlags = []string{"-O2", "-ftree-vectorize", map[bool]string{true: "-march=native", false: "-mcpu=native"}[runtime.GOARCH == "amd64"]}
	// Reading the C library would take the linker longer than the rest. The
	// process has it loaded, and only its maths functions have versions that matter.
	linkFlags = []string{"-shared", "-nostdlib", "-Wl,-z,noexecstack", "-lgcc"}
)

type cCompiler struct {
	path     string
	identity []byte // changes when the compiler does, and is known without running it
}

func findCompiler() (*cCompiler, error) {
	candidates := []string{"gcc", "cc", "clang"}
	problem := "none of gcc, cc and clang is on the PATH"
	if name := settings.Current().CC; name != "" {
		candidates, problem = []string{name}, fmt.Sprintf("%s is %q, which is not a program", CompilerVariable, name)
	}
	for _, name := range candidates {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			return &cCompiler{path, fmt.Append(nil, path, info.Size(), info.ModTime().UnixNano())}, nil
		}
	}
	return nil, fmt.Errorf("%w, and %s: install gcc (on Debian, apt-get install gcc libc6-dev) or set %s", ErrNoCompiler, problem, CompilerVariable)
}

// compile returns a shared object. It compiles the files at once.
func (c *cCompiler) compile(files []cgen.File, extra []string) (object []byte, err error) {
	dir, err := os.MkdirTemp("", "zeoffload-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the C compiler: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	output := filepath.Join(dir, "module.so")
	link := slices.Concat([]string{"-o", output}, linkFlags)
	if slices.ContainsFunc(files, func(f cgen.File) bool { return f.Maths }) {
		link = append(link, "-lm")
	}
	build := func(f cgen.File, rest ...string) error {
		level := hotFlags
		if f.Cold {
			level = nil
		}
		return c.run(dir, f.Text, slices.Concat(flags, level, extra, []string{"-x", "c", "-"}, rest))
	}
	if len(files) == 1 {
		err = build(files[0], link...)
	} else {
		var group errgroup.Group
		objects := make([]string, len(files))
		for i, f := range files {
			objects[i] = filepath.Join(dir, strconv.Itoa(i)+".o")
			group.Go(func() error { return build(f, "-c", "-o", objects[i]) })
		}
		if err = group.Wait(); err == nil {
			err = c.run(dir, nil, append(objects, link...))
		}
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

func (c *cCompiler) run(dir string, input []byte, args []string) error {
	cmd := exec.Command(c.path, args...)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Env = append(os.Environ(), "TMPDIR="+dir) // a killed compiler leaves its own files behind
	if log, err := cmd.CombinedOutput(); err != nil {
		return errors.New(strings.TrimSpace(fmt.Sprintf("the C compiler %s failed: %v\n%s", c.path, err, log)))
	}
	return nil
}
