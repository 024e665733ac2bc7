package harness_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/harness"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/plugin"
)

// withCache runs the tests with a private build cache.
type withCache struct{ *testing.M }

func (m withCache) Run() int { return testenv.Run(m.M) }

// vendor is an extension with a driver of its own, which is device 0. On that device it changes
// the constant 42 to 43. It prints the name of each kernel that is launched, and exits
// after the one that $EXIT_AFTER names.
var vendor = plugin.Extension{
	Name:    "acme",
	Drivers: []plugin.Driver{{Lookup: zetest.Strict}},
	Transform: func(img *image.Image, on device.Properties) error {
		if strings.Contains(on.Name, "strict") {
			m, err := spirv.Parse(img.Data)
			if err != nil {
				return err
			}
			for _, in := range m.Insts {
				if in.Op == spirv.OpConstant && in.Args[0] == 42 {
					in.Args[0]++
				}
			}
			img.Data = m.Bytes()
		}
		return nil
	},
	Observe: func(_ device.Properties, a device.Activity) error {
		switch {
		case a.Kind != device.Launching:
		case a.Name == os.Getenv("EXIT_AFTER"):
			os.Exit(0)
		default:
			fmt.Println("acme saw", a.Name)
		}
		return nil
	},
}

// lacking is an extension whose first driver lacks two calls.
var lacking = plugin.Extension{
	Name:    "acme",
	Drivers: []plugin.Driver{{Lookup: zetest.Without(zetest.Strict, "zeMemFree", "zeKernelCreate")}, {Lookup: zetest.Strict}},
}

func TestMain(m *testing.M) {
	testscript.Main(withCache{m}, map[string]func(){
		"zeoffload": func() { os.Exit(harness.Main(os.Args[1:])) },
		"stubborn":  func() { os.Exit(harness.Main([]string{"test", "."})) }, // ignores its arguments
		"lacking":   func() { os.Exit(harness.Main(os.Args[1:], lacking)) },
		"acme":      func() { os.Exit(harness.Main(os.Args[2:], vendor)) }, // has the harness as a subcommand
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv(settings.CacheDir, os.Getenv(settings.CacheDir))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("IMAGES", testenv.Path("testdata", "images"))
			env.Setenv("PROGRAMS", testenv.Path("testdata", "programs"))
			env.Setenv("ROOT", testenv.Path())
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "unhex": unhex, "assemble": assemble, "trap-at-start": trapAtStart, "windows": windows,
			"well-formed": wellFormed, "slices": traceSlices,
		},
	})
}

// The functions below are commands for the scripts. Each comment starts with the command's usage.

// status CODE PROGRAM ARG... runs a program that must exit with that code.
func status(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d; want %s", code, args[0])
	}
}

func write(ts *testscript.TestScript, name string, data []byte) {
	ts.Check(os.WriteFile(ts.MkAbs(name), data, 0o600))
}

// unhex FILE DIGITS... writes bytes.
func unhex(ts *testscript.TestScript, _ bool, args []string) {
	data, err := hex.DecodeString(strings.Join(args[1:], ""))
	ts.Check(err)
	write(ts, args[0], data)
}

// assemble NAME turns NAME.txt, after spvtest.Preamble, into NAME.spv.
func assemble(ts *testscript.TestScript, _ bool, args []string) {
	write(ts, args[0]+".spv", spvtest.Assemble(spvtest.Preamble+ts.ReadFile(args[0]+".txt")))
}

// trap-at-start HOW FILE writes the image of traps.cpp with a constructor that fails in that way.
func trapAtStart(ts *testscript.TestScript, _ bool, args []string) {
	how, err := strconv.Atoi(args[0])
	ts.Check(err)
	code := []byte(ts.ReadFile(testenv.Path("testdata", "programs", "traps.O2.spv")))
	write(ts, args[1], bytes.Replace(code, []byte("\xed\x5e\xed\x5e"), binary.LittleEndian.AppendUint32(nil, uint32(how)), 1))
}

// windows FILE saves a file again with a byte-order mark and CRLF.
func windows(ts *testscript.TestScript, _ bool, args []string) {
	write(ts, args[0], []byte("\ufeff"+strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n")))
}
