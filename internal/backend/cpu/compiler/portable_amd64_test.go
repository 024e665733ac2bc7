package compiler

import (
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// make test-deploy runs the variants under an emulator of older processors.

func TestAProcessGetsTheBestVariantThatItCanRun(t *testing.T) {
	in := Input{Code: testenv.Fixture(t, "programs/tangents.O2.spv"), Options: cpubinary.PortableOption}
	built, err := Build(in)
	testenv.Check(t, err)
	f, err := cpubinary.Open(built.Data)
	testenv.Check(t, err)
	chosen := func(features []string, maths mathsSource) string {
		b := &Binary{}
		b.use(f, &options{subgroupSize: abi.SubgroupSize, features: features, vectorBits: widestVectors(features), maths: maths, link: in.key(built.Interface)})
		return strings.Join(b.Notes, "\n")
	}
	// The levels are those of the x86-64 psABI.
	v3 := strings.Fields("cx16 popcnt sse3 sse4.1 sse4.2 ssse3 avx avx2 bmi bmi2 f16c fma lzcnt movbe")
	v4 := append(strings.Fields("avx512f avx512bw avx512cd avx512dq avx512vl"), v3...)
	for i, missing := range v4 {
		want := "for x86-64-v3, with 256-bit"
		if slices.Contains(v3, missing) {
			want = "for x86-64, with 128-bit"
		}
		if log := chosen(slices.Delete(slices.Clone(v4), i, i+1), sharedMaths); !strings.Contains(log, want) {
			t.Errorf("without %s, the log is %q; want %q", missing, log, want)
		}
	}
	for maths := lentMaths; maths <= availableMaths(); maths++ {
		want := "for x86-64-v4, with 512-bit vectors and " + maths.String()
		if log := chosen(append(v4, "gfni"), maths); !strings.HasSuffix(log, want) {
			t.Errorf("the log is %q; want %q", log, want)
		}
	}
}
