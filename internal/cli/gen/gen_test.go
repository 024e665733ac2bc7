package gen

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/cli/gen/debuginfo"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Package internal/testing/generated and internal/toolchain's gen.txtar test the rest, with real compilers.

func TestNamesFollowGosConventions(t *testing.T) {
	for source, want := range map[string][2]string{
		"block_id": {"BlockID", "blockID"}, "id_map": {"IDMap", "idMap"}, "numRows": {"NumRows", "numRows"},
		"MAX_SIZE": {"MaxSize", "maxSize"}, "AABB": {"AABB", "aabb"}, "geo::Vec<float, 3>": {"GeoVecFloat3", "geoVecFloat3"},
		"_2d": {"X2d", "x2d"}, "größe": {"Größe", "größe"}, "_": {"X", "arg5"}, "func": {"Func", "funcArg"}, "max": {"Max", "maxArg"},
	} {
		if got := [2]string{exported(source), paramName(source, 5)}; got != want {
			t.Errorf("%s becomes %q; want %q", source, got, want)
		}
	}
}

func TestALayoutThatTheSPIRVDoesntShareIsRefused(t *testing.T) {
	// struct pair { char tag; float value; }
	pair := &debuginfo.Type{Kind: debuginfo.Struct, Name: "pair", Size: 8, Fields: []debuginfo.Field{
		{Name: "tag", Type: &debuginfo.Type{Kind: debuginfo.Signed, Size: 1}},
		{Name: "value", Type: &debuginfo.Type{Kind: debuginfo.Float, Size: 4}, Offset: 4},
	}}
	compiled := func(size, offset uint64, kind spirv.Kind) *spirv.Type {
		return &spirv.Type{Kind: spirv.Struct, Size: size, Fields: []spirv.Field{
			{Type: &spirv.Type{Kind: spirv.Int, Size: 1}}, {Type: &spirv.Type{Kind: kind, Size: 4}, Offset: offset},
		}}
	}
	if err := checkValue(pair, compiled(8, 4, spirv.Float)); err != nil {
		t.Error(err)
	}
	for wrong, want := range map[*spirv.Type]string{
		compiled(5, 1, spirv.Float):    "struct pair: it has 8 bytes for clang, and 5 in the SPIR-V",
		compiled(8, 1, spirv.Float):    "different types at byte 4",
		compiled(8, 4, spirv.Int):      "different types at byte 4",
		{Kind: spirv.Pointer, Size: 8}: "clang passes struct pair by address",
	} {
		if err := checkValue(pair, wrong); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
