package repair_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// pointers uses the pointer operations of SPIR-V 1.4. It declares no 64-bit integer, and has an initial value
// that refers to a cast inside a function.
const pointers = `
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
%void = OpTypeVoid
%bool = OpTypeBool
%i32 = OpTypeInt 32 0
%ptr = OpTypePointer CrossWorkgroup %i32
%generic = OpTypePointer Generic %i32
%holder = OpTypePointer CrossWorkgroup %generic
%proc = OpTypeFunction %void %ptr
%n1 = OpConstant %i32 1
%n2 = OpConstant %i32 2
%n3 = OpConstant %i32 3
%n7 = OpConstant %i32 7
%seven = OpVariable %ptr CrossWorkgroup %n7
%where = OpVariable %holder CrossWorkgroup %cast
%k = OpFunction %void None %proc
%p0 = OpFunctionParameter %ptr
%start = OpLabel
%cast = OpPtrCastToGeneric %generic %seven
%p1 = OpPtrAccessChain %ptr %p0 %n1
%p2 = OpPtrAccessChain %ptr %p0 %n2
%p3 = OpPtrAccessChain %ptr %p0 %n3
%equal = OpPtrEqual %bool %p0 %p1
%unequal = OpPtrNotEqual %bool %p0 %p1
%v0 = OpSelect %i32 %equal %n1 %n2
%v1 = OpSelect %i32 %unequal %n1 %n2
%v2 = OpPtrDiff %i32 %p0 %p3
%found = OpLoad %generic %where
%v3 = OpLoad %i32 %found
OpStore %p0 %v0
OpStore %p1 %v1
OpStore %p2 %v2
OpStore %p3 %v3
OpReturn
OpFunctionEnd`

func TestAModuleForAnOlderDriverComputesTheSame(t *testing.T) {
	t.Setenv(settings.CacheSize, "0")
	original := spvtest.Assemble(pointers)
	m, err := spirv.Parse(original)
	testenv.Check(t, err)
	older, err := repair.ForDriver(m, true)
	testenv.Check(t, err)
	m, err = spirv.Parse(older)
	testenv.Check(t, err)
	for _, in := range m.Insts {
		isNewer := in.Op == spirv.OpPtrEqual || in.Op == spirv.OpPtrNotEqual || in.Op == spirv.OpPtrDiff
		if isNewer || in.Op == spirv.OpVariable && m.Def(in.ID(1)).Offset > in.Offset {
			t.Errorf("an older driver would refuse the %v at byte %d", in.Op, in.Offset)
		}
	}
	for _, code := range [][]byte{original, older} {
		if got, want := runK(t, code), []int32{2, 1, -3, 7}; !slices.Equal(got, want) {
			t.Errorf("got %v; want %v", got, want)
		}
	}
}

func TestAnOlderDriverGetsNoVariableWithALongID(t *testing.T) {
	t.Setenv(settings.CacheSize, "0")
	small, err := spirv.Parse(spvtest.Assemble(pointers))
	testenv.Check(t, err)
	empty, err := spirv.Parse(spvtest.Assemble(spvtest.Preamble))
	testenv.Check(t, err)
	large := empty.Edit()
	for range math.MaxUint16 {
		large.NewID()
	}
	large.Absorb(small.Edit(), nil)
	large.Compact()
	m, err := spirv.Parse(large.Bytes())
	testenv.Check(t, err)
	isLong := func(v *spirv.Inst) bool { return v.Result > math.MaxUint16 }
	if !slices.ContainsFunc(m.Variables, isLong) {
		t.Fatal("the module has no such variable to begin with")
	}

	older, err := repair.ForDriver(m, true)
	testenv.Check(t, err)
	m, err = spirv.Parse(older)
	testenv.Check(t, err)
	if slices.ContainsFunc(m.Variables, isLong) {
		t.Error("one is left")
	}
	if got, want := runK(t, older), []int32{2, 1, -3, 7}; !slices.Equal(got, want) {
		t.Errorf("got %v; want %v", got, want)
	}
}

func runK(t *testing.T, code []byte) []int32 {
	p, err := plugin.Open()
	testenv.Check(t, err)
	defer func() { testenv.Check(t, p.Close()) }()
	d, err := p.Device(plugin.CPU)
	images, parseErr := image.Parse(code)
	testenv.Check(t, errors.Join(err, parseErr))
	program, err := d.Load(images[0])
	testenv.Check(t, err)
	k, err := program.Kernel("k")
	q, queueErr := d.NewQueue()
	out, allocErr := d.Alloc(device.DeviceMemory, 16)
	testenv.Check(t, errors.Join(err, queueErr, allocErr))
	got := make([]int32, 4)
	testenv.Check(t, q.Launch(k, device.Grid{Groups: device.Dim{X: 1}}, device.Pointer(out)))
	testenv.Check(t, q.Read(device.Bytes(got), out))
	testenv.Check(t, q.Wait(context.Background()))
	return got
}
