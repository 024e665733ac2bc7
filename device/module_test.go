package device_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/spirv/spvtest"
	"github.com/zeoffload/zeoffload/internal/testenv"
)

func (r rig) bumpAndExpect(want int32) {
	r.Helper()
	counter, err := r.module.Global("counter")
	check(r, err)
	check(r, r.queue.Launch(r.kernel("bump"), single))
	expect(r, counter, want)
}

func TestEachLoadHasItsOwnGlobals(t *testing.T) {
	r := newRig(t)
	r.bumpAndExpect(41)
	for range 3 { // the later ones reuse a closed module's resources
		second := r
		second.module = r.load(testenv.Fixture(t, "programs/basics.O2.spv"))
		second.bumpAndExpect(41)
		check(t, second.module.Close())
	}
	r.bumpAndExpect(42)
}

func TestANativeBinaryLoadsWithoutACompiler(t *testing.T) {
	r := newRig(t)
	r.bumpAndExpect(41)
	native, err := r.module.NativeBinary()
	check(t, err)
	t.Setenv("PATH", t.TempDir())
	r.module = r.load(native)
	r.bumpAndExpect(41)

	img := parse(t, native)
	img.Data[1024] ^= 1
	_, err = r.Load(img)
	wantError(t, err, device.ErrInvalidBinary, "checksum")
	_, err = r.Load(parse(t, testenv.Fixture(t, "images/order.tgllp.zebin")))
	wantError(t, err, device.ErrInvalidBinary, "for another driver")
}

func TestAFailedBuildCarriesTheLog(t *testing.T) {
	r := newRig(t)
	_, err := r.Load(parse(t, spvtest.Assemble(spvtest.Preamble+`
		OpEntryPoint Kernel %k "k"
		OpName %k "k"
		%k = OpFunction %void None %proc
		%start = OpLabel
		%q = OpGetDefaultQueue %i32
		OpReturn
		OpFunctionEnd`)))
	var build *device.BuildError
	if !errors.As(err, &build) || !strings.HasPrefix(build.Log, `in function "k": OpGetDefaultQueue at byte`) {
		t.Errorf("got %v; want a log that names the instruction", err)
	}
	const buildFailure = device.Result(0x70000004)
	wantError(t, err, buildFailure, "OpGetDefaultQueue")
}

func TestAMissingCompilerSaysWhatToInstall(t *testing.T) {
	r := newRig(t)
	t.Setenv("PATH", t.TempDir())
	_, err := r.Load(parse(t, testenv.Fixture(t, "images/hello.spv")))
	const dependencyUnavailable = device.Result(0x70020000)
	wantError(t, err, dependencyUnavailable, "apt-get install gcc")
}

func TestTheCacheServesASecondLoadAndSurvivesDamage(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ZEOFFLOAD_CACHE_DIR", dir)
	r := newRig(t)
	reload := func(want string) {
		t.Helper()
		r.module = r.load(testenv.Fixture(t, "programs/basics.O2.spv"))
		if r.bumpAndExpect(41); !strings.Contains(r.module.BuildLog(), want) {
			t.Errorf("the log is %q; want %q", r.module.BuildLog(), want)
		}
	}
	reload("from the cache")
	entries, err := filepath.Glob(dir + "/*")
	check(t, err)
	check(t, os.Truncate(entries[0], 5000))
	reload("built with")
	reload("from the cache")
	t.Setenv("ZEOFFLOAD_CACHE_DIR", entries[0]) // a file, where no cache can be
	reload("not cached")
}

func TestUnknownNamesAreNotFound(t *testing.T) {
	r := newRig(t)
	_, err := r.module.Kernel("nope")
	wantError(t, err, device.ErrNotFound, `kernel "nope"`)
	_, err = r.module.Global("counter\x00x")
	wantError(t, err, device.ErrNotFound, `global "counter\x00x"`)
	if !slices.Contains(r.module.KernelNames(), "axpy") {
		t.Errorf("the kernels are %v; want axpy among them", r.module.KernelNames())
	}
}
