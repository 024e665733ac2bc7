package spirv_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Most ids here are used before they are defined.
const shapes = `
OpEntryPoint Kernel %k "k"
OpExecutionMode %k LocalSize 4 2 1
OpName %padded "Padded"
OpName %a "first"
OpDecorate %packed CPacked
OpDecorate %group FuncParamAttr 2
%group = OpDecorationGroup
OpGroupDecorate %group %a %b %c %d
%k = OpFunction %void None %proc
%a = OpFunctionParameter %padded*
%b = OpFunctionParameter %packed*
%c = OpFunctionParameter %nested*
%d = OpFunctionParameter %node*
%e = OpFunctionParameter %f32x3
%f = OpFunctionParameter %local
%entry = OpLabel
OpReturn
OpFunctionEnd
%padded = OpTypeStruct %i8 %i64 %i8
%packed = OpTypeStruct %i8 %i64 %i8
%nested = OpTypeStruct %i8 %f32x3 %rows
%node = OpTypeStruct %i32 %node*
%f32x3 = OpTypeVector %f32 3
%rows = OpTypeArray %packed %three
%three = OpConstant %i32 3
%local = OpTypePointer Workgroup %rows
%padded* = OpTypePointer Function %padded
%packed* = OpTypePointer Function %packed
%nested* = OpTypePointer Function %nested
%node* = OpTypePointer Function %node
`

// The layouts are worked out by the rules of OpenCL C 3.0, section 6.3.5.
func TestTypesAreLaidOutAsInOpenCLC(t *testing.T) {
	k := mustList(t, module(shapes)).Kernels[0]
	var got []string
	for _, p := range k.Params {
		var offsets []uint64
		for _, f := range p.Type.Fields {
			offsets = append(offsets, f.Offset)
		}
		got = append(got, fmt.Sprintf("%s:%s size %d align %d %v local=%t", p.Name, p.Spelling, p.Type.Size, p.Type.Align, offsets, p.Local()))
	}
	want := []string{
		"first:Padded size 24 align 8 [0 8 16] local=false",
		":struct size 10 align 1 [0 1 9] local=false",
		":struct size 64 align 16 [0 16 32] local=false",
		":struct size 16 align 8 [0 8] local=false",
		":f32x3 size 16 align 16 [] local=false",
		":local [3]struct* size 8 align 8 [] local=true",
	}
	if diff := cmp.Diff(want, got); diff != "" || k.GroupSize != [3]uint32{4, 2, 1} {
		t.Errorf("group size %v; parameters (-want +got):\n%s", k.GroupSize, diff)
	}
}

const linkages = emptyKernel + `
OpDecorate %k LinkageAttributes "k" Export
OpDecorate %mine LinkageAttributes "mine" Export
OpDecorate %inline LinkageAttributes "inline" 2
OpDecorate %theirs LinkageAttributes "theirs" Import
OpDecorate %id LinkageAttributes "__spirv_BuiltInGlobalInvocationId" Import
OpDecorate %id BuiltIn GlobalInvocationId
OpDecorate %needed LinkageAttributes "needed" Import
OpDecorate %given LinkageAttributes "given" Export
OpName %hidden "hidden"
%mine = OpVariable %ptr CrossWorkgroup
%inline = OpVariable %ptr CrossWorkgroup
%theirs = OpVariable %ptr CrossWorkgroup
%hidden = OpVariable %ptr CrossWorkgroup
%id = OpVariable %ptr Input
%needed = OpFunction %void None %proc
OpFunctionEnd
%given = OpFunction %void None %proc
%body = OpLabel
OpReturn
OpFunctionEnd
`

func TestLinkageSortsNamesIntoExportsAndImports(t *testing.T) {
	face := mustList(t, module(linkages))
	var got []string
	add := func(role string, symbols ...spirv.Symbol) {
		for _, s := range symbols {
			got = append(got, role+" "+s.Name)
		}
	}
	for _, v := range face.Variables {
		add("variable", v.Symbol)
	}
	add("function", face.Functions...)
	add("import", face.Imports...)
	if diff := cmp.Diff([]string{"variable mine", "variable inline", "function given", "import theirs", "import needed"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
