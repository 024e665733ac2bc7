package compiler

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/support/subprocess"
)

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
	hotFlags = []string{"-O2", "-ftree-vectorize"}
	// For gcc, these save a third of the time for a bulky file, and cost its code about 4%.
	bulkyFlags = []string{
		"-O1", "-ftree-vectorize", "-fipa-ra", "-fcaller-saves", "-fexpensive-optimizations", "-fira-region=one", "-ftrack-macro-expansion=0",
		"-fno-tree-pta", "-fno-tree-dominator-opts", "-fno-dse", "-fno-tree-sink", "-fno-tree-bit-ccp", "-fno-tree-reassoc", "-fno-tree-slsr",
	}
	// Reading the C library would take the linker longer than the rest. The
	// process has it loaded, and only its maths functions have versions that matter.
	linkFlags = []string{"-shared", "-nostdlib", "-Wl,-z,noexecstack", "-lgcc"}
)

type cCompiler struct {
	path     string
	identity cache.Key // changes when the compiler does, and is known without running it
}

func findCompiler() (*cCompiler, error) {
	candidates := []string{"gcc", "cc", "clang"}
	problem := "none of gcc, cc and clang is on the PATH"
	if name := settings.Current().CC; name != "" {
		candidates = []string{name}
		problem = fmt.Sprintf("%s is %q, which is not a program", settings.CC, name)
	}
	for _, name := range candidates {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			return &cCompiler{path, cache.KeyOf(fmt.Append(nil, path, info.Size(), info.ModTime().UnixNano()))}, nil
		}
	}
	return nil, fmt.Errorf("%w, and %s: install gcc (on Debian, apt-get install gcc libc6-dev) or set %s", ErrNoCompiler, problem, settings.CC)
}

// buildFlags are the flags that differ from one build to another.
type buildFlags struct {
	processor, extra, link []string
	portable               bool
	hurries                bool // bulky files get bulkyFlags
}

// forFile returns the flags that decide what code a file compiles to.
func (b buildFlags) forFile(f cgen.File) []string {
	switch {
	case f.Cold:
		return slices.Concat(flags, baselineFlags, b.extra)
	case f.Bulky && b.hurries:
		return slices.Concat(flags, bulkyFlags, b.processor, b.extra)
	}
	return slices.Concat(flags, hotFlags, b.processor, b.extra)
}

// compile returns a shared object. It compiles the files in parallel.
func (c *cCompiler) compile(files []cgen.File, b buildFlags) ([]byte, error) {
	libraries := slices.Concat(linkFlags, b.link)
	build := func(f cgen.File, rest ...string) ([]byte, error) {
		cmd := subprocess.New(c.path, slices.Concat(b.forFile(f), []string{"-x", "c", "-"}, rest)...)
		cmd.Stdin = f.Text
		cmd.HidesFolder = b.portable
		return c.run(cmd)
	}
	if len(files) == 1 {
		return build(files[0], libraries...)
	}
	var group errgroup.Group
	objects := make([][]byte, len(files))
	for i, f := range files {
		group.Go(func() (err error) {
			objects[i], err = build(f, "-c")
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	link := subprocess.New(c.path)
	for i, object := range objects {
		link.Args = append(link.Args, link.Input(strconv.Itoa(i)+".o", object))
	}
	link.Args = append(link.Args, libraries...)
	return c.run(link)
}

// run returns the compiler's output file.
func (c *cCompiler) run(cmd *subprocess.Command) ([]byte, error) {
	cmd.Args = append(cmd.Args, "-o", cmd.Output("output"))
	output, log, err := cmd.Run()
	if err != nil {
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("the C compiler %s failed: %v\n%s", c.path, err, log)))
	}
	return output, nil
}
