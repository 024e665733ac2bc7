package device_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
)

const (
	linkingHeader = `
	OpCapability Addresses
	OpCapability Kernel
	OpCapability Linkage
	OpCapability Int64
	OpCapability FunctionPointersINTEL
	OpExtension "SPV_INTEL_function_pointers"
	OpMemoryModel Physical64 OpenCL`
	linkingTypes = `
	%void = OpTypeVoid
	%i32 = OpTypeInt 32 0
	%i64 = OpTypeInt 64 0
	%n0 = OpConstant %i32 0
	%n1 = OpConstant %i32 1
	%n2 = OpConstant %i32 2
	%n3 = OpConstant %i32 3
	%n4 = OpConstant %i32 4
	%row = OpTypeArray %i32 %n4
	%toRow = OpTypePointer CrossWorkgroup %row
	%toInt = OpTypePointer CrossWorkgroup %i32
	%unary = OpTypeFunction %i32 %i32`

	// int table[4] = {4, 3, 2, 1}; int twice(int x) { return x + x; }
	exporter = linkingHeader + `
	OpDecorate %table LinkageAttributes "table" Export
	OpDecorate %twice LinkageAttributes "twice" Export` + linkingTypes + `
	%values = OpConstantComposite %row %n4 %n3 %n2 %n1
	%table = OpVariable %toRow CrossWorkgroup %values
	%twice = OpFunction %i32 None %unary
	%x = OpFunctionParameter %i32
	%start = OpLabel
	%sum = OpIAdd %i32 %x %x
	OpReturnValue %sum
	OpFunctionEnd`

	// struct { int tag; int *at; long number; } mixed = {3, &table[2], (long)table + 12};
	// static int *const hidden = &table[1];
	// int (*function)(int) = twice;
	// kernel void k(int *out) { out[0] = *mixed.at, out[1] = *hidden, out[2] = function(4); }
	importer = linkingHeader + `
	OpEntryPoint Kernel %k "k"
	OpDecorate %table LinkageAttributes "table" Import
	OpDecorate %twice LinkageAttributes "twice" Import
	OpDecorate %mixed LinkageAttributes "mixed" Export
	OpDecorate %function LinkageAttributes "function" Export
	OpDecorate %hidden Constant` + linkingTypes + `
	%record = OpTypeStruct %i32 %toInt %i64
	%toRecord = OpTypePointer CrossWorkgroup %record
	%toPointer = OpTypePointer CrossWorkgroup %toInt
	%code = OpTypePointer CodeSectionINTEL %unary
	%toCode = OpTypePointer CrossWorkgroup %code
	%proc = OpTypeFunction %void %toInt
	%twelve = OpConstant %i64 12 0
	%table = OpVariable %toRow CrossWorkgroup
	%second = OpSpecConstantOp %toInt 70 %table %n0 %n1
	%third = OpSpecConstantOp %toInt 70 %table %n0 %n2
	%address = OpSpecConstantOp %i64 117 %table
	%number = OpSpecConstantOp %i64 128 %address %twelve
	%fields = OpSpecConstantComposite %record %n3 %third %number
	%mixed = OpVariable %toRecord CrossWorkgroup %fields
	%hidden = OpVariable %toPointer CrossWorkgroup %second
	%entry = OpConstantFunctionPointerINTEL %code %twice
	%function = OpVariable %toCode CrossWorkgroup %entry
	%twice = OpFunction %i32 None %unary
	%x = OpFunctionParameter %i32
	OpFunctionEnd
	%k = OpFunction %void None %proc
	%out = OpFunctionParameter %toInt
	%start = OpLabel
	%field = OpInBoundsAccessChain %toPointer %mixed %n1
	%p0 = OpLoad %toInt %field
	%v0 = OpLoad %i32 %p0
	%p1 = OpLoad %toInt %hidden
	%v1 = OpLoad %i32 %p1
	%callee = OpLoad %code %function
	%v2 = OpFunctionPointerCallINTEL %i32 %callee %n4
	%out1 = OpPtrAccessChain %toInt %out %n1
	%out2 = OpPtrAccessChain %toInt %out %n2
	OpStore %out %v0
	OpStore %out1 %v1
	OpStore %out2 %v2
	OpReturn
	OpFunctionEnd`
)

func (r runner) expectRelocated(code []byte, library *device.Module) {
	r.Helper()
	table, err := library.Global("table")
	check(r, err)
	r.module = r.load(code, device.LinkedTo(library))
	mixed, err := device.Download[uint64](r.global("mixed"))
	check(r, err)
	copied(r, "the structure", mixed, []uint64{3, table.Address() + 8, table.Address() + 12})
	out := r.alloc(device.DeviceMemory, 3*4)
	check(r, r.queue.Launch(r.kernel("k"), single, device.Pointer(out)))
	expect[int32](r, out, 2, 3, 8)
}

func TestInitialValuesPointIntoALibrary(t *testing.T) {
	r := newRunner(t)
	library := r.load(spvtest.Assemble(exporter), device.AsLibrary())
	code := spvtest.Assemble(importer)
	binary, err := r.Build(parse(t, code))
	check(t, err)
	for _, code := range [][]byte{code, code, binary} { // a GPU's second load is from the cache
		r.expectRelocated(code, library)
	}
}

func TestACompilersInitialValuePointsIntoALibrary(t *testing.T) {
	_, d := openPlugin(t, withLibraries(t))
	testenv.Stdout(t, func() {
		program := loadProgram(t, d, testenv.Fixture(t, "libraries/user.spv"))
		entries, err := program.Global("entries")
		check(t, err)
		journal, err := program.Global("journal")
		check(t, err)
		got, err := device.Download[uint64](entries)
		check(t, err)
		copied(t, "the pointer", got, []uint64{journal.Address()})
		check(t, program.Unload())
	})
}

// A binary from the plain CPU device has no table of relocations, like one that an older release saved.
func TestABinaryIsRelocatedWhicheverModeBuiltIt(t *testing.T) {
	plain := newCPURunner(t)
	strict := openRunner(t, adapterOf(t, zetest.Strict))
	for _, pair := range [][2]runner{{plain, strict}, {strict, plain}} {
		binary, err := pair[0].Build(parse(t, spvtest.Assemble(importer)))
		check(t, err)
		pair[1].expectRelocated(binary, pair[1].load(spvtest.Assemble(exporter), device.AsLibrary()))
	}
}

func TestAnInitialValueThatCantBeRelocatedIsRefused(t *testing.T) {
	r, _ := newStrictRunner(t)
	library := r.load(spvtest.Assemble(exporter), device.AsLibrary())
	product := strings.Replace(importer, "%i64 128 %address", "%i64 132 %address", 1)
	_, err := r.Load(parse(t, spvtest.Assemble(product)), device.LinkedTo(library))
	wantError(t, err, device.ErrInvalidBinary, "not that address plus a fixed offset")
}

func TestAFailedLinkListsOnlyWhatNoLibraryHas(t *testing.T) {
	r := newRunner(t)
	library := r.load(spvtest.Assemble(exporter), device.AsLibrary())
	code := strings.NewReplacer(`"twice" Import`, `"thrice" Import`,
		"%p1 = OpLoad %toInt %hidden", "%p1 = OpInBoundsAccessChain %toInt %table %n1",
		"OpFunctionPointerCallINTEL %i32 %callee", "OpFunctionCall %i32 %twice",
		"OpVariable %toCode CrossWorkgroup %entry", "OpVariable %toCode CrossWorkgroup").Replace(importer)
	_, err := r.Load(parse(t, spvtest.Assemble(code)), device.LinkedTo(library))
	if build := new(device.BuildError); !errors.As(err, &build) || !slices.Equal(build.Unresolved, []string{"thrice"}) {
		t.Errorf("got %v; want just the function", err)
	}
}
