package device_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func (r runner) bumpAndExpect(want int32) {
	r.Helper()
	counter, err := r.module.Global("counter")
	check(r, err)
	check(r, r.queue.Launch(r.kernel("bump"), single))
	expect(r, counter, want)
}

func TestEachLoadHasItsOwnGlobals(t *testing.T) {
	r := newRunner(t)
	r.bumpAndExpect(41)
	for range 3 { // the later ones reuse a closed module's resources
		second := r
		second.module = r.load(testenv.Fixture(t, portable))
		second.bumpAndExpect(41)
		check(t, second.module.Close())
	}
	r.bumpAndExpect(42)
}

func TestANativeBinaryLoadsWithoutACompiler(t *testing.T) {
	r := newCPURunner(t)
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
	r := newCPURunner(t)
	_, err := r.Load(parse(t, spvtest.Assemble(spvtest.Preamble+`
		OpEntryPoint Kernel %k "k"
		OpName %k "k"
		%k = OpFunction %void None %proc
		%start = OpLabel
		%sum = OpFAdd %i32 %one %one
		OpReturn
		OpFunctionEnd`)))
	var build *device.BuildError
	if !errors.As(err, &build) || !strings.HasPrefix(build.Log, `in function "k": OpFAdd at byte`) {
		t.Errorf("got %v; want a log that names the instruction", err)
	}
	const buildFailure = device.Result(0x70000004)
	wantError(t, err, buildFailure, "OpFAdd")
}

func TestARefusedImageIsABuildError(t *testing.T) {
	r := newRunner(t)
	img := parse(t, specialised)
	img.Format = image.Native
	if _, err := r.Load(img); !errors.As(err, new(*device.BuildError)) || strings.Contains(err.Error(), "zeModuleBuildLog") {
		t.Errorf("got %v; want the driver's refusal, and no failure to read its log", err)
	}
}

func TestAMissingCompilerSaysWhatToInstall(t *testing.T) {
	t.Setenv("ZEOFFLOAD_CACHE_DIR", t.TempDir()) // a warm cache needs no compiler
	r := newCPURunner(t)
	t.Setenv("PATH", t.TempDir())
	_, err := r.Load(parse(t, testenv.Fixture(t, "images/hello.spv")))
	const dependencyUnavailable = device.Result(0x70020000)
	wantError(t, err, dependencyUnavailable, "apt-get install gcc")
}

func TestTheCacheServesASecondLoadAndSurvivesDamage(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ZEOFFLOAD_CACHE_DIR", dir)
	r := newCPURunner(t)
	reload := func(want string) {
		t.Helper()
		r.module = r.load(testenv.Fixture(t, portable))
		r.bumpAndExpect(41)
		if !strings.Contains(r.module.BuildLog(), want) {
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
	r := newRunner(t)
	_, err := r.module.Kernel("nope")
	wantError(t, err, device.ErrNotFound, `kernel "nope"`)
	_, err = r.module.Global("counter\x00x")
	wantError(t, err, device.ErrNotFound, `global "counter\x00x"`)
	if !slices.Contains(r.module.KernelNames(), "axpy") {
		t.Errorf("the kernels are %v; want axpy among them", r.module.KernelNames())
	}
}

func TestABuiltBinaryLoadsAgain(t *testing.T) {
	r := newRunner(t)
	binary, err := r.Build(parse(t, testenv.Fixture(t, portable)))
	check(t, err)
	r.module = r.load(binary)
	r.bumpAndExpect(41)
}

var specialised = spvtest.Assemble(`
	OpCapability Addresses
	OpCapability Kernel
	OpCapability Int64
	OpMemoryModel Physical64 OpenCL
	OpEntryPoint Kernel %k "k"
	OpDecorate %small SpecId 1
	OpDecorate %large SpecId 2
	OpDecorate %flag SpecId 3
	%void = OpTypeVoid
	%bool = OpTypeBool
	%i32 = OpTypeInt 32 0
	%i64 = OpTypeInt 64 0
	%ptr = OpTypePointer CrossWorkgroup %i64
	%proc = OpTypeFunction %void %ptr
	%small = OpSpecConstant %i32 5
	%large = OpSpecConstant %i64 100 0
	%flag = OpSpecConstantFalse %bool
	%k = OpFunction %void None %proc
	%out = OpFunctionParameter %ptr
	%start = OpLabel
	%wide = OpUConvert %i64 %small
	%sum = OpIAdd %i64 %large %wide
	%difference = OpISub %i64 %large %wide
	%result = OpSelect %i64 %flag %difference %sum
	OpStore %out %result
	OpReturn
	OpFunctionEnd`)

func TestSpecialisationConstantsTakeTheirValues(t *testing.T) {
	r := newRunner(t)
	out := r.alloc(device.DeviceMemory, 8)
	for want, options := range map[int64][]device.LoadOption{
		105:       nil,
		107:       {device.WithSpecConstant[int32](1, 6), device.WithSpecConstant[int32](1, 7)},
		1<<40 - 5: {device.WithSpecConstant[uint8](3, 1), device.WithSpecConstant[int64](2, 1<<40)},
	} {
		r.module = r.load(specialised, options...)
		check(t, r.queue.Launch(r.kernel("k"), single, device.Pointer(out)))
		expect(r, out, want)
	}
	for want, option := range map[string]device.LoadOption{
		"no specialisation constant 9":      device.WithSpecConstant[int32](9, 1),
		"constant 2 has 8 bytes, but got 4": device.WithSpecConstant[int32](2, 1),
	} {
		_, err := r.Load(parse(t, specialised), option)
		wantError(t, err, device.ErrInvalidArgument, want)
	}
}

func TestALibraryIsLinkedAndOutlivesItsDependants(t *testing.T) {
	r := newRunner(t)
	program := testenv.Fixture(t, "libraries/sums.spv")
	_, err := r.Load(parse(t, program))
	if build := new(device.BuildError); !errors.As(err, &build) || !slices.Equal(build.Unresolved, []string{"weighted_sum"}) {
		t.Errorf("without its library, the load gave %v", err)
	}
	binary, err := r.Build(parse(t, program))
	check(t, err)
	library := r.load(testenv.Fixture(t, "libraries/reduce.spv"), device.AsLibrary())
	for _, code := range [][]byte{program, binary} {
		r.module = r.load(code, device.LinkedTo(library))
		values := upload[int32](r, device.DeviceMemory, 1, 2, 3, 4, 5, 6, 7, 8)
		check(t, r.queue.Launch(r.kernel("sums"), device.Grid{Groups: device.Dim{X: 2}, GroupSize: device.Dim{X: 4}}, device.Pointer(values), device.Local(16)))
		expect[int32](r, values, 4321, 4321, 4321, 4321, 8765, 8765, 8765, 8765)
		wantError(t, library.Close(), device.ErrInvalidArgument, "still linked")
		check(t, r.module.Close())
	}
	check(t, library.Close())
	_, err = r.Load(parse(t, program), device.LinkedTo(library))
	wantError(t, err, device.ErrClosed, "a library")
}

// LLVM 23 emits invalid SPIR-V for an initial value such as &a[2]: its index counts bytes, not elements.
func TestInitialValuesPointInsideOtherVariables(t *testing.T) { readInside(newRunner(t)) }

func readInside(r runner) {
	out := r.alloc(device.DeviceMemory, 4*4)
	for _, level := range []string{"O0", "O2"} {
		r.module = r.load(testenv.Fixture(r, "programs/inside."+level+".spv"))
		check(r, r.queue.Launch(r.kernel("read_all"), single, device.Pointer(out)))
		expect[int32](r, out, 12, 19, 24, 35)
	}
}
