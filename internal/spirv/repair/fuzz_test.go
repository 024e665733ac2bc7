package repair_test

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// FuzzRepairs checks that a damaged module is repaired or refused, and causes no panic.
// Its seed chooses which words to change, so that most inputs still parse.
func FuzzRepairs(f *testing.F) {
	untyped, err := os.ReadFile("testdata/untyped.O2.spv")
	testenv.Check(f, err)
	modules := [][]byte{untyped, layoutKernel, vectorKernel, untypedKernel, controlKernel(""), width(7).kernel(width(7).operations(), 8, 8)}
	for seed := range uint64(120) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 0))
		code := slices.Clone(modules[r.IntN(len(modules))])
		bound := binary.LittleEndian.Uint32(code[12:])
		for range 1 + r.IntN(4) {
			word := code[4*(5+r.IntN(len(code)/4-5)):]
			if old := binary.LittleEndian.Uint32(word); old>>16 == 0 {
				binary.LittleEndian.PutUint32(word, r.Uint32N(bound))
			} else {
				binary.LittleEndian.PutUint16(word, uint16(r.IntN(256)))
			}
		}
		if _, err := prepare.Module(code, openmp.Target{}); err != nil && !errors.Is(err, errkind.ErrInvalidBinary) {
			t.Error(err)
		}
	})
}
