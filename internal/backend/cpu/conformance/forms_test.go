package conformance

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// Each kernel here has a shape for which the vectorizer has a special form. It works on fenced memory, as a model in Go does.

// form is the body of a kernel. Both of its functions give an i64 for each work-item, from its global id and a random word.
type form struct {
	assemble func(a *assembly, p params, base, id, datum string) string
	model    func(memory *fenced, id int64, datum uint32) uint64
}

const formItems = 2 * 37

func lookupForm(t string, mask uint32, first int) form {
	return form{
		func(a *assembly, _ params, base, _, datum string) string {
			index := a.op("UConvert", "i64", a.op("BitwiseAnd", "i32", datum, a.constant("i32", uint64(mask))))
			return a.op("UConvert", "i64", a.op("Load", t, a.at(a.at(base, "i8", a.constant("i64", uint64(first))), t, index)))
		},
		func(memory *fenced, _ int64, datum uint32) uint64 {
			return memory.load(int64(first+int(datum&mask)*sizes[t]), sizes[t])
		},
	}
}

// updateForm updates an element that no other work-item does.
func updateForm(t, op string) form {
	return form{
		func(a *assembly, _ params, base, id, datum string) string {
			row := a.op("UConvert", "i64", a.op("BitwiseAnd", "i32", datum, a.constant("i32", 0x1f00)))
			p := a.at(base, t, a.op("IAdd", "i64", row, id))
			a.do("OpStore", p, a.op(op, t, a.op("Load", t, p), a.op("UConvert", t, datum)))
			return id
		},
		func(memory *fenced, id int64, datum uint32) uint64 {
			offset := (int64(datum&0x1f00) + id) * int64(sizes[t])
			memory.store(offset, sizes[t], uint64(operations[op](uint32(memory.load(offset, sizes[t])), datum)))
			return uint64(id)
		},
	}
}

// where assembles a choice between what then gives and otherwise.
func (a *assembly) where(condition, otherwise string, then func() string) string {
	before, taken, after := a.fresh(), a.fresh(), a.fresh()
	a.do("OpBranch", before)
	a.label(before)
	a.do("OpBranchConditional", condition, taken, after)
	a.label(taken)
	value := then()
	a.do("OpBranch", after)
	a.label(after)
	return a.op("Phi", "i64", otherwise, before, value, taken)
}

// rareStoreForm changes its element if the word has none of some bits.
func rareStoreForm(mask uint32) form {
	return form{
		func(a *assembly, _ params, base, id, datum string) string {
			p := a.at(base, "i32", id)
			old := a.op("Load", "i32", p)
			isRare := a.op("IEqual", "bool", a.op("BitwiseAnd", "i32", datum, a.constant("i32", uint64(mask))), "%zero")
			return a.where(isRare, id, func() string {
				a.do("OpStore", p, a.op("IAdd", "i32", old, datum))
				return a.op("UConvert", "i64", old)
			})
		},
		func(memory *fenced, id int64, datum uint32) uint64 {
			old := memory.load(4*id, 4)
			if datum&mask != 0 {
				return uint64(id)
			}
			memory.store(4*id, 4, old+uint64(datum))
			return old
		},
	}
}

// filterForm adds up the records of four words that follow its own, in a loop that the launch gives nine iterations.
var filterForm = form{
	func(a *assembly, p params, base, id, _ string) string {
		l := a.beginLoop()
		var sums, more [4]string
		for n := range sums {
			more[n] = a.fresh()
			sums[n] = a.op("Phi", "i32", a.constant("i32", uint64(n)), l.before, more[n], l.body)
		}
		record := a.op("IMul", "i64", a.op("IAdd", "i64", id, a.op("UConvert", "i64", l.counter)), a.constant("i64", 4))
		for n := range sums {
			a.do(more[n], "= OpIAdd %i32", sums[n], a.op("Load", "i32", a.at(base, "i32", a.plus(record, n))))
		}
		a.endLoop(l, "%one", "ULessThan", p.n)
		hash := "%zero"
		for _, sum := range more {
			hash = a.op("IAdd", "i32", a.op("IMul", "i32", hash, a.constant("i32", 31)), sum)
		}
		return a.op("UConvert", "i64", hash)
	},
	func(memory *fenced, id int64, _ uint32) uint64 {
		var hash uint32
		for n := range int64(4) {
			hash = hash*31 + uint32(n)
			for i := range int64(9) {
				hash += uint32(memory.load(16*(id+i)+4*n, 4))
			}
		}
		return uint64(hash)
	},
}

// highProductForm multiplies two elements of type t.
func highProductForm(t string) form {
	size := sizes[t]
	return form{
		func(a *assembly, _ params, base, id, _ string) string {
			pair := a.fresh()
			a.declare(pair, "= OpTypeStruct %"+t, "%"+t)
			product := a.op("UMulExtended", pair[1:], a.op("Load", t, a.at(base, t, id)), a.op("Load", t, a.at(base, t, a.plus(id, 100))))
			return a.op("UConvert", "i64", a.op("CompositeExtract", t, product, "1"))
		},
		func(memory *fenced, id int64, _ uint32) uint64 {
			high, low := bits.Mul64(memory.load(id*int64(size), size), memory.load((id+100)*int64(size), size))
			if size == 4 {
				return low >> 32
			}
			return high
		},
	}
}

// conversionForm converts an integer of 64 bits to a float of type t. It often lies at a tie, or just past one.
func conversionForm(t string, signed bool) form {
	first := map[string]uint32{"f32": 37, "f64": 8}[t]
	return form{
		func(a *assembly, _ params, base, id, datum string) string {
			shift := func(op, x string, by string) string { return a.op(op, "i64", x, by) }
			wide := a.op("UConvert", "i64", datum)
			places := a.op("IAdd", "i64", a.op("BitwiseAnd", "i64", wide, a.constant("i64", 3)), a.constant("i64", uint64(first)))
			x := shift("ShiftLeftLogical", shift("ShiftRightLogical", a.op("Load", "i64", a.at(base, "i64", id)), places), places)
			x = a.op("IAdd", "i64", x, a.op("BitwiseAnd", "i64", id, a.constant("i64", 1)))
			converted := a.op(map[bool]string{true: "ConvertSToF", false: "ConvertUToF"}[signed], t, x)
			return a.op("UConvert", "i64", a.op("Bitcast", "i"+t[1:], converted))
		},
		func(memory *fenced, id int64, datum uint32) uint64 {
			places := first + datum&3
			x := memory.load(8*id, 8)>>places<<places + uint64(id&1)
			exact := new(big.Float).SetUint64(x)
			if signed {
				exact.SetInt64(int64(x))
			}
			if single, _ := exact.Float32(); t == "f32" {
				return uint64(math.Float32bits(single))
			}
			double, _ := exact.Float64()
			return math.Float64bits(double)
		},
	}
}

func allForms() map[string]form {
	forms := map[string]form{
		"filter": filterForm, "store_often": rareStoreForm(1), "store_seldom": rareStoreForm(31),
		"add_byte": updateForm("i8", "IAdd"), "xor_half": updateForm("i16", "BitwiseXor"), "subtract_byte": updateForm("i8", "ISub"),
		"to_float": conversionForm("f32", false), "signed_to_float": conversionForm("f32", true),
		"to_double": conversionForm("f64", false), "signed_to_double": conversionForm("f64", true),
		"high_32": highProductForm("i32"), "high_64": highProductForm("i64"),
		"load_that_nobody_makes": {
			func(a *assembly, p params, _, id, datum string) string {
				far := a.op("IAdd", "i64", id, a.op("ShiftLeftLogical", "i64", a.op("UConvert", "i64", p.n), a.constant("i64", 34)))
				return a.where(a.op("IEqual", "bool", datum, p.n), id, func() string { return a.op("Load", "i64", a.at(p.scratch, "i64", far)) })
			},
			func(_ *fenced, id int64, _ uint32) uint64 { return uint64(id) },
		},
		"neighbour_or_edge": {
			func(a *assembly, _ params, base, id, _ string) string {
				step := a.op("Select", "i64", a.op("IEqual", "bool", id, a.constant("i64", 40)), a.constant("i64", 5), a.constant("i64", 1<<64-1))
				return a.op("UConvert", "i64", a.op("Load", "i8", a.at(a.at(base, "i64", a.op("IAdd", "i64", id, id)), "i8", step)))
			},
			func(memory *fenced, id int64, _ uint32) uint64 {
				if id == 40 {
					return memory.load(16*id+5, 1)
				}
				return memory.load(16*id-1, 1)
			},
		},
	}
	for _, t := range []string{"i8", "i16", "i32"} {
		for first, mask := range []uint32{3, 15, 0x2a, 255} {
			forms[fmt.Sprint("lookup_", t, "_", mask)] = lookupForm(t, mask, first)
		}
	}
	return forms
}

func TestSpecialFormsGiveWhatAModelInGoDoes(t *testing.T) {
	a, forms := &assembly{}, allForms()
	names := slices.Sorted(maps.Keys(forms))
	for _, name := range names {
		a.kernel(name, func(p params) {
			id := a.builtin("GlobalInvocationId", 0)
			base := a.op("ConvertUToPtr", "bytes", a.op("Load", "i64", p.in))
			result := forms[name].assemble(a, p, base, id, a.op("Load", "i32", a.at(p.in, "i32", a.plus(id, 2))))
			a.do("OpStore", a.at(p.out, "i64", id), result)
		})
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, m := range []mode{widest, bit256} {
		program, memory := m.build(t, a.bytes()), newFenced(t)
		for _, name := range names {
			for _, atStart := range []bool{true, false} {
				t.Run(fmt.Sprint(m, " ", name, " ", atStart), func(t *testing.T) { forms[name].expect(t, program, name, memory, r, atStart) })
			}
		}
	}
}

func (f form) expect(t *testing.T, program runner.Program, name string, memory *fenced, r *rand.Rand, atStart bool) {
	data, want := make([]uint32, formItems), make([]uint64, formItems)
	for id := range data {
		data[id] = r.Uint32() | 1<<31 // so never n
		want[id] = f.model(memory, int64(id), data[id])
	}
	offset, differs := memory.expect(t, atStart, func(origin uint64) {
		args := []runner.Arg{{Buffer: make([]byte, 8*formItems)}, {Buffer: append(bytesOf(origin), bytesOf(data...)...)}, {Value: bytesOf[uint32](9)}, {Local: 64}}
		got, err := runner.Once(program, runner.Job{Kernel: name, Groups: [3]int{2, 1, 1}, GroupSize: [3]int{formItems / 2, 1, 1}, Args: args})
		testenv.Check(t, err)
		for id := range want {
			if result := binary.LittleEndian.Uint64(got[8*id:]); result != want[id] {
				t.Fatalf("work-item %d gave %#x; want %#x", id, result, want[id])
			}
		}
	})
	if differs {
		t.Errorf("the byte at %d is wrong", offset)
	}
}

// The launch is so large that its stores bypass the caches, where the processor is one that gains by that. Only its first work-items store.
func TestAHugeLaunchStoresEveryElementAndNoOther(t *testing.T) {
	const stored, length = 1003, 4096
	a := &assembly{}
	layouts := []struct{ fields, first int }{{1, 0}, {1, 1}, {3, 0}, {4, 0}}
	for i, layout := range layouts {
		a.kernel(fmt.Sprint("k", i), func(p params) {
			id := a.builtin("GlobalInvocationId", 0)
			a.where(a.op("ULessThan", "bool", id, a.op("UConvert", "i64", p.n)), id, func() string {
				record := a.op("IMul", "i64", id, a.constant("i64", uint64(layout.fields)))
				for field := range layout.fields {
					index := a.plus(record, layout.first+field)
					a.do("OpStore", a.at(p.out, "i32", index), a.op("UConvert", "i32", a.plus(index, 7)))
				}
				return id
			})
		})
	}
	for _, m := range []mode{widest, bit256} {
		program := m.build(t, a.bytes())
		for i, layout := range layouts {
			args := []runner.Arg{{Buffer: make([]byte, 4*length)}, {Buffer: make([]byte, 4)}, {Value: bytesOf[uint32](stored)}, {Local: 64}}
			got, err := runner.Once(program, runner.Job{Kernel: fmt.Sprint("k", i), Groups: [3]int{1 << 19, 1, 1}, GroupSize: [3]int{256, 1, 1}, Args: args})
			testenv.Check(t, err)
			for index, word := range wordsOf(got) {
				want := 0
				if index >= layout.first && index < layout.first+stored*layout.fields {
					want = index + 7
				}
				if int(word) != want {
					t.Fatalf("%s, %+v: element %d is %d; want %d", m, layout, index, word, want)
				}
			}
		}
	}
}
