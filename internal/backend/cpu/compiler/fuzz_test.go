package compiler

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// printed runs every stage but the C compiler.
func printed(t *testing.T, code []byte, checked bool) []cgen.File {
	src, err := spirv.Parse(code)
	if err != nil {
		return nil
	}
	face, err := src.Interface()
	if err != nil {
		return nil
	}
	o, err := readOptions("")
	testenv.Check(t, err)
	link, err := (&Input{Checked: checked}).link(src, face)
	testenv.Check(t, err)
	m, _, err := translate(link, o, nil)
	if err != nil {
		return nil
	}
	files, _ := cgen.Files(m, o.printing(code))
	return files
}

func images(t testing.TB) (list [][]byte) {
	for _, pattern := range []string{"kernels/[abcs]*.khronos.O2.spv", "checks/runtime.spv", "images/order.O?.spv", "programs/objects.O2.spv"} {
		paths, _ := filepath.Glob(testenv.Path("testdata", pattern))
		for _, path := range paths {
			code, err := os.ReadFile(path)
			testenv.Check(t, err)
			list = append(list, code)
		}
	}
	return list
}

// damage changes a few operands, mostly to nearby ids, and leaves the instructions whole.
func damage(code []byte, seed uint64) []byte {
	m, _ := spirv.Parse(code) // one of our own images
	random := rand.New(rand.NewPCG(seed, 0))
	for range 1 + random.IntN(3) {
		in := &m.Insts[random.IntN(len(m.Insts))]
		other := m.Insts[random.IntN(len(m.Insts))]
		in.Args = slices.Clone(in.Args)
		if len(in.Args) == 0 {
			continue
		}
		switch word := &in.Args[random.IntN(len(in.Args))]; random.IntN(6) {
		case 0:
			*word = uint32(other.Result)
		case 1:
			*word = random.Uint32() >> random.IntN(32)
		case 2:
			if in.Type != 0 && other.Type != 0 {
				in.Type = other.Type
			}
		case 3:
			if (in.Type == 0) == (other.Type == 0) && (in.Result == 0) == (other.Result == 0) {
				in.Op = other.Op
			}
		default:
			*word += uint32(random.IntN(17) - 8)
		}
	}
	return m.Bytes()
}

// FuzzTranslate fails on a panic, on a hang, and on IR that doesn't verify after any pass.
func FuzzTranslate(f *testing.F) {
	for _, code := range images(f) {
		f.Add(code, false)
	}
	f.Fuzz(func(t *testing.T, code []byte, checked bool) { printed(t, code, checked) })
}

// FuzzDamagedImages gets further, as most of its modules parse.
func FuzzDamagedImages(f *testing.F) {
	list := images(f)
	for seed := range uint64(40) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		printed(t, damage(list[seed%uint64(len(list))], seed), seed/16%3 == 0)
	})
}
