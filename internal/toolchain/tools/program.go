package tools

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/toolchain/tempdir"
)

// LinkProgram implements clang-linker-wrapper. It links the device code of a program's objects into one image.
// It then runs the host's linker, with an extra object that registers the image.
//
// LLVM's wrapper doesn't know which members of an archive the host's linker takes. It takes either all of them,
// so that the device constructs objects that the host doesn't have, or none, if no other object has device
// code. LinkProgram finds out with a trial link on the host.
func LinkProgram(args []string) (err error) {
	link, err := readCommand(args)
	if err != nil {
		return err
	}
	scratch, removeScratch, err := tempdir.New("zeoffload-link-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeScratch()) }()

	// A relocatable object keeps its inputs' device code for the final link, and can't link a shared library.
	if slices.Contains(link.hostArgs, "-r") || slices.Contains(link.hostArgs, "--relocatable") {
		return link.run(scratch, slices.DeleteFunc(link.hostArgs, func(arg string) bool { return arg == "-lomptarget" }))
	}
	units, err := link.deviceCode(scratch)
	if job := new(foreignJob); errors.As(err, &job) {
		return delegate("clang-linker-wrapper", job.what, append(forOurDeviceLinker(), args...))
	}
	if err != nil {
		return err
	}
	if len(units) == 0 {
		return link.run(scratch, link.hostArgs)
	}
	linked, err := prepare.Link(units)
	if err != nil {
		return fmt.Errorf("link the device code: %w", err)
	}
	object, err := registration(scratch, link.triple, linked.Data)
	if err != nil {
		return err
	}
	// The object goes first, as it needs symbols from the libraries.
	return link.run(scratch, append([]string{object}, link.hostArgs...))
}

// foreignJob is the error for a link that is left to LLVM's wrapper.
type foreignJob struct{ what string }

func (j *foreignJob) Error() string { return j.what }

// forOurDeviceLinker returns the option that makes LLVM's wrapper use LinkDevice as its device linker.
func forOurDeviceLinker() []string {
	return []string{"--device-compiler=spirv64-intel=-B" + filepath.Dir(os.Args[0])}
}

// command is a wrapper's command line.
type command struct {
	linker, triple string
	hostArgs       []string
	deviceArgs     []string // from -Xoffload-linker
}

// wrapperOptions lists the wrapper's own options, which clang may pass among the host linker's.
var wrapperOptions = []string{
	"--wrapper-", "--compress", "--compression-level=", "--device-compiler=", "--device-linker=",
	"--save-temps", "--should-extract=",
}

func readCommand(args []string) (*command, error) {
	if len(args) == 1 && strings.HasPrefix(args[0], "@") { // clang uses a response file for a long command line
		text, err := os.ReadFile(args[0][1:])
		if err != nil {
			return nil, err
		}
		args, err = shellquote.Split(string(text))
		if err != nil {
			return nil, fmt.Errorf("the linker's arguments: %w", err)
		}
	}
	c := &command{}
	for _, arg := range args {
		option, value, _ := strings.Cut(arg, "=")
		isWrappers := slices.ContainsFunc(wrapperOptions, func(prefix string) bool { return strings.HasPrefix(arg, prefix) })
		switch {
		case option == "--linker-path":
			c.linker = value
		case option == "--host-triple":
			c.triple = value
		case option == "--device-linker":
			c.deviceArgs = append(c.deviceArgs, strings.TrimPrefix(value, "spirv64-intel="))
		case c.linker != "" && arg != "--" && (!isWrappers || strings.HasPrefix(arg, "--compress-")):
			c.hostArgs = append(c.hostArgs, arg)
		}
	}
	if c.linker == "" || c.triple == "" {
		return nil, errors.New("expected --linker-path and --host-triple, as clang gives them")
	}
	return c, nil
}

// deviceCode returns the program's device code, in link order.
func (c *command) deviceCode(scratch string) ([]prepare.Unit, error) {
	inputs, err := c.trace(scratch)
	if err != nil {
		return nil, err
	}
	units, spare, err := inputs.deviceCode()
	if err != nil {
		return nil, err
	}
	for _, arg := range slices.DeleteFunc(c.deviceArgs, isImplied) {
		if strings.HasPrefix(arg, "-") {
			return nil, &foreignJob{"-Xoffload-linker " + arg}
		}
		more, err := readUnits(arg)
		if err != nil {
			return nil, err
		}
		units = append(units, more...)
	}
	return withNeeded(units, spare), nil
}

// withNeeded adds the archive members that the host didn't take but that device code needs, as when only device
// code calls one of their functions.
func withNeeded(units, spare []prepare.Unit) []prepare.Unit {
	exports := func(u prepare.Unit) []string { return append(u.GlobalNames(), u.Functions...) }
	defined := map[string]bool{}
	supplier := map[string]prepare.Unit{}
	for _, u := range slices.Backward(spare) {
		for _, name := range exports(u) {
			supplier[name] = u
		}
	}
	define := func(u prepare.Unit) {
		for _, name := range exports(u) {
			defined[name] = true
		}
	}
	for _, u := range units {
		define(u)
	}
	for i := 0; i < len(units); i++ {
		for _, name := range units[i].Imports {
			if u, supplied := supplier[name]; supplied && !defined[name] {
				define(u)
				units = append(units, u)
			}
		}
	}
	return units
}

// arguments writes the linker's arguments to a response file, as they may not fit on a command line. It returns
// the @FILE argument.
func arguments(scratch string, args []string) (string, error) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	var text strings.Builder
	for _, arg := range args {
		text.WriteString(`"` + escape.Replace(arg) + "\"\n")
	}
	path := filepath.Join(scratch, "arguments")
	return "@" + path, os.WriteFile(path, []byte(text.String()), 0o600)
}

func (c *command) run(scratch string, args []string) error {
	file, err := arguments(scratch, args)
	if err != nil {
		return err
	}
	return run(c.linker, file)
}
