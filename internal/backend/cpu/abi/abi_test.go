package abi

import (
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

func TestEachArgumentStartsAtAMultipleOfEight(t *testing.T) {
	var params []spirv.Param
	for _, size := range []uint64{1, 8, 12, 4} {
		params = append(params, spirv.Param{Type: &spirv.Type{Size: size}})
	}
	if got := ArgOffsets(params); !slices.Equal(got, []uint64{0, 8, 16, 32, 40}) {
		t.Errorf("got %v", got)
	}
}

func TestPlacesAreToldOnlyIfAllAreKnownAndTheyAreFew(t *testing.T) {
	a, b := Places{Place("a.c", 1)}, Places{Place("b\n.c", 2)}
	for i, c := range []struct {
		got  Places
		want string
	}{
		{a.Union(b).Union(a), `a.c:1 or "b\n.c":2`},
		{a.Union(Places{Place("a.c", 0)}), ""},
		{a.Union(Places{"a.c:2", "a.c:3", "a.c:4"}), ""},
	} {
		if c.got.String() != c.want {
			t.Errorf("case %d: got %q; want %q", i, c.got, c.want)
		}
	}
}
