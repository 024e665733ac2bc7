package conformance

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
)

// These tests are of the many ways in which the vectorizer loads and stores. Each random kernel accesses
// a few neighbouring fields at an index that it computes from its ids, and a model in Go does the same.

// item is what a work-item knows, as assembly or as numbers. local is its linear id in its group.
type item[T string | uint32] struct{ x, y, local, group, n, datum T }

// term is a 32-bit expression, in both forms.
type term struct {
	text     string
	assemble func(a *assembly, it item[string]) string
	evaluate func(it item[uint32]) uint32
}

func literal(n int) term {
	return term{fmt.Sprint(n), func(a *assembly, _ item[string]) string { return a.constant("i32", uint64(n)) }, func(item[uint32]) uint32 { return uint32(n) }}
}

var (
	idX     = term{"x", func(_ *assembly, it item[string]) string { return it.x }, func(it item[uint32]) uint32 { return it.x }}
	idY     = term{"y", func(_ *assembly, it item[string]) string { return it.y }, func(it item[uint32]) uint32 { return it.y }}
	localID = term{"local", func(_ *assembly, it item[string]) string { return it.local }, func(it item[uint32]) uint32 { return it.local }}
	groupID = term{"group", func(_ *assembly, it item[string]) string { return it.group }, func(it item[uint32]) uint32 { return it.group }}
	given   = term{"n", func(_ *assembly, it item[string]) string { return it.n }, func(it item[uint32]) uint32 { return it.n }}
	datum   = term{"datum", func(_ *assembly, it item[string]) string { return it.datum }, func(it item[uint32]) uint32 { return it.datum }}
)

var operations = map[string]func(x, y uint32) uint32{
	"IAdd": func(x, y uint32) uint32 { return x + y }, "ISub": func(x, y uint32) uint32 { return x - y },
	"IMul": func(x, y uint32) uint32 { return x * y }, "UDiv": func(x, y uint32) uint32 { return x / y },
	"UMod": func(x, y uint32) uint32 { return x % y }, "BitwiseAnd": func(x, y uint32) uint32 { return x & y },
	"BitwiseOr": func(x, y uint32) uint32 { return x | y }, "BitwiseXor": func(x, y uint32) uint32 { return x ^ y },
	"ShiftRightLogical": func(x, y uint32) uint32 { return x >> y },
	"SDiv":              func(x, y uint32) uint32 { return uint32(int32(x) / int32(y)) },
	"SRem":              func(x, y uint32) uint32 { return uint32(int32(x) % int32(y)) },
}

func (x term) with(op string, y term) term {
	return term{
		fmt.Sprintf("%s(%s, %s)", op, x.text, y.text),
		func(a *assembly, it item[string]) string {
			return a.op(op, "i32", x.assemble(a, it), y.assemble(a, it))
		},
		func(it item[uint32]) uint32 { return operations[op](x.evaluate(it), y.evaluate(it)) },
	}
}

func (x term) by(op string, n int) term { return x.with(op, literal(n)) }

func oneOf[T string | int | bool | [3]int](r *rand.Rand, choices ...T) T {
	return choices[r.IntN(len(choices))]
}

// randomIndex returns the number of a work-item's record within its group. It is below 4096.
func randomIndex(r *rand.Rand) term {
	width := oneOf(r, 2, 4, 8, 16, 32, 3, 6)
	column := localID.by(oneOf(r, "UMod", "SRem"), width)
	row := localID.by(oneOf(r, "UDiv", "SDiv"), width)
	indexes := []term{
		localID, localID, literal(99).with("ISub", localID), localID.by("BitwiseXor", oneOf(r, 1, 5, 16)), row, column,
		row.by("IMul", oneOf(r, 33, 40, 64)).with("IAdd", column), column.by("IMul", 64).with(oneOf(r, "IAdd", "BitwiseOr"), row),
		localID.by("ShiftRightLogical", 2).by("IMul", 8).with("BitwiseOr", localID.by("BitwiseAnd", 3)), localID.by("BitwiseOr", 2),
		localID.with("IMul", given), localID.with(oneOf(r, "UDiv", "UMod"), given), row.with("IMul", given).by("IMul", 3).with("IAdd", column),
		idX.by("IMul", 16).with("IAdd", idY), idY.by("IMul", 100).with("IAdd", idX), datum.by("BitwiseAnd", 15).by("IMul", 128).with("IAdd", localID),
	}
	return indexes[r.IntN(len(indexes))]
}

// field is one access of a kernel, at element index + step, and so many bytes further.
type field struct {
	t           string
	step, bytes int
	stores      bool
}

// accessing is a random kernel. A work-item that takes part goes through its fields, and keeps a hash of what it loads.
type accessing struct {
	index     term
	scale     int
	signed    bool
	fields    []field
	takesPart term // unless it is zero
	groupSize [3]int
	isFixed   bool // the kernel requires its group's size
	isLocal   bool // the memory is a copy in work-group memory, and is only read
	// With iterations, the fields are accessed in a loop that steps the index. The hash is then kept in memory, at the element total.
	iterations int
	total      term
	step       int    // of the loop's counter, which starts at 0
	test       string // that keeps it going
}

const accessGroups, localCopy = 2, 1 << 15

func randomAccessing(r *rand.Rand) accessing {
	t := oneOf(r, "i8", "i8", "i16", "i32", "i32", "i32", "i64")
	k := accessing{scale: sizes[t], signed: oneOf(r, true, false), isFixed: oneOf(r, true, false), isLocal: r.IntN(6) == 0}
	k.groupSize = oneOf(r, [3]int{64, 1, 1}, [3]int{64, 1, 1}, [3]int{37, 1, 1}, [3]int{8, 8, 1}, [3]int{4, 5, 1}, [3]int{16, 3, 1})
	k.takesPart = []term{literal(1), literal(1), datum.by("BitwiseAnd", 0x300), localID, localID.by("UDiv", 21).by("BitwiseXor", 1)}[r.IntN(5)]
	length := oneOf(r, 1, 1, 2, 3, 4, 4, 6, 8, 16, 17)
	stores, isSparse, inIndex := !k.isLocal && r.IntN(3) == 0, r.IntN(3) == 0, r.IntN(2) == 0
	for _, i := range r.Perm(length) {
		f := field{t: t, bytes: i * k.scale, stores: stores}
		if inIndex {
			f.step, f.bytes = i, 0
		}
		switch {
		case isSparse && len(k.fields) > 0 && r.IntN(2) == 0:
			continue
		case isSparse && r.IntN(4) == 0:
			f.t = "i8"
		case !k.isLocal && r.IntN(24) == 0:
			f.stores = !stores
		}
		k.fields = append(k.fields, f)
	}
	if r.IntN(5) == 0 && !k.isLocal {
		k.iterations, k.fields, length = oneOf(r, 3, 20, 70), []field{{t: t}}, 320
		k.step = oneOf(r, 1, 1, 2, -1, -2)
		k.test = oneOf(r, "INotEqual", map[bool]string{true: "SLessThan", false: "SGreaterThan"}[k.step > 0])
	}
	k.index = randomIndex(r).with("IAdd", groupID.by("IMul", 4096)).by("IMul", length)
	if !k.isLocal { // some lanes, or some fields, are past a wrap
		k.index = k.index.by("IAdd", oneOf(r, 0, 0, -r.IntN(100), 1<<31-r.IntN(100)))
	}
	k.total = k.index.with("IAdd", []term{
		literal(159), literal(2 * k.step), k.bound().by("ISub", k.step), k.bound(), datum.by("UMod", 79).by("IMul", k.step),
	}[r.IntN(5)])
	return k
}

func (k accessing) assemble(a *assembly, name string) {
	a.kernel(name, func(p params) {
		id := func(name string, d int) string { return a.op("UConvert", "i32", a.builtin(name, d)) }
		it := item[string]{x: id("LocalInvocationId", 0), y: id("LocalInvocationId", 1), group: id("WorkgroupId", 0), n: p.n}
		it.local = a.op("IAdd", "i32", a.op("IMul", "i32", it.y, id("WorkgroupSize", 0)), it.x)
		if k.groupSize[1] == 1 {
			it.local = it.x
		}
		own := a.op("UConvert", "i64", groupID.by("IMul", 64).with("IAdd", localID).assemble(a, it))
		it.datum = a.op("Load", "i32", a.at(p.in, "i32", a.plus(own, 2)))
		base := a.op("ConvertUToPtr", "bytes", a.op("Load", "i64", p.in))
		if k.isLocal {
			a.do("OpCopyMemorySized", p.scratch, base, a.constant("i64", localCopy))
			a.do("OpControlBarrier %two %two", a.constant("i32", 0x110))
			base = p.scratch
		}
		then, after := a.fresh(), a.fresh()
		a.do("OpBranchConditional", a.op("INotEqual", "bool", k.takesPart.assemble(a, it), "%zero"), then, after)
		a.label(then)
		a.do("OpStore", a.at(p.out, "i64", own), k.assembleBody(a, base, it))
		a.do("OpBranch", after)
		a.label(after)
	})
	if k.isFixed {
		a.requireGroupSize(k.groupSize)
	}
}

func (k accessing) assembleBody(a *assembly, base string, it item[string]) (hash string) {
	address := func(index string, bytes int) string {
		if k.isLocal {
			index = a.op("BitwiseAnd", "i32", index, a.constant("i32", localCopy/16-1))
		}
		wide := a.op(map[bool]string{true: "SConvert", false: "UConvert"}[k.signed], "i64", index)
		return a.at(base, "i8", a.plus(a.op("IMul", "i64", wide, a.constant("i64", uint64(k.scale))), bytes))
	}
	mix := func(hash, x string) string {
		return a.op("IAdd", "i64", a.op("IMul", "i64", hash, a.constant("i64", 31)), a.op("UConvert", "i64", x))
	}
	index := k.index.assemble(a, it)
	hash = a.op("UConvert", "i64", it.datum)
	if k.iterations > 0 {
		t, total := k.fields[0].t, address(k.total.assemble(a, it), 0)
		l := a.beginLoop()
		sum := mix(a.op("UConvert", "i64", a.op("Load", t, total)), a.op("Load", t, address(a.op("IAdd", "i32", index, l.counter), 0)))
		a.do("OpStore", total, a.op("UConvert", t, sum))
		a.endLoop(l, a.constant("i32", uint64(k.step)), k.test, k.bound().assemble(a, it))
		return sum
	}
	for _, f := range k.fields {
		p := address(a.op("IAdd", "i32", index, a.constant("i32", uint64(f.step))), f.bytes)
		if f.stores {
			hash = mix(hash, "%one")
			a.do("OpStore", p, a.op("UConvert", f.t, hash))
		} else {
			hash = mix(hash, a.op("Load", f.t, p))
		}
	}
	return hash
}

// bound is where a loop's counter stops. Only that of the shortest loop is a constant, and that of the longest differs between work-items.
func (k accessing) bound() term {
	extra := map[int]term{0: literal(0), 3: literal(0), 20: given, 70: datum.by("BitwiseAnd", 7)}[k.iterations]
	return extra.by("IAdd", k.iterations).by("IMul", k.step)
}

// model runs one work-item in Go, and returns its hash. It calls claim with each byte that it accesses.
func (k accessing) model(memory *fenced, it item[uint32], claim func(offset int64, stores bool)) (hash uint64) {
	address := func(index uint32, f field) int64 {
		if k.isLocal {
			index &= localCopy/16 - 1
		}
		offset := int64(extend("i32", uint64(index), k.signed))*int64(k.scale) + int64(f.bytes)
		for i := range sizes[f.t] {
			claim(offset+int64(i), f.stores)
		}
		return offset
	}
	index := k.index.evaluate(it)
	hash = uint64(it.datum)
	if k.iterations > 0 {
		size, total := k.scale, address(k.total.evaluate(it), field{t: k.fields[0].t, stores: true})
		for i := uint32(0); i != k.bound().evaluate(it); i += uint32(k.step) {
			hash = memory.load(total, size)*31 + memory.load(address(index+i, k.fields[0]), size)
			memory.store(total, size, hash)
		}
		return hash
	}
	for _, f := range k.fields {
		if offset := address(index+uint32(f.step), f); f.stores {
			hash = hash*31 + 1
			memory.store(offset, sizes[f.t], hash)
		} else {
			hash = hash*31 + memory.load(offset, sizes[f.t])
		}
	}
	return hash
}

// modelLaunch returns each work-item's hash, or nil if two of them race.
func (k accessing) modelLaunch(memory *fenced, n uint32, data []uint32) []uint64 {
	type owner struct {
		item   uint32
		stores bool
	}
	owners := map[int64]owner{}
	races := false
	hashes := make([]uint64, len(data))
	width := uint32(k.groupSize[0])
	for own := range uint32(len(data)) {
		local := own % 64
		it := item[uint32]{x: local % width, y: local / width, local: local, group: own / 64, n: n, datum: data[own]}
		if int(it.y) >= k.groupSize[1] || k.takesPart.evaluate(it) == 0 {
			continue
		}
		hashes[own] = k.model(memory, it, func(offset int64, stores bool) {
			first, isTaken := owners[offset]
			races = races || isTaken && first.item != own && (first.stores || stores)
			if !isTaken || first.item == own {
				owners[offset] = owner{own, stores || first.stores}
			}
		})
	}
	if k.isLocal {
		memory.load(0, localCopy)
	}
	if races {
		memory.forget()
		return nil
	}
	return hashes
}

func TestAccessesGiveWhatAModelInGoDoes(t *testing.T) {
	const kernels = 16
	modes := []mode{widest, bit256}
	if *thorough {
		for i := range 60 {
			modes = append(modes, []mode{widest, bit256, bit128}[i%3])
		}
	}
	for seed, m := range modes {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 2))
			a := &assembly{}
			all := make([]accessing, kernels)
			for i := range all {
				all[i] = randomAccessing(r)
				all[i].assemble(a, fmt.Sprint("k", i))
			}
			program, memory, launches := m.build(t, a.bytes()), newFenced(t), 0
			for i, k := range all {
				for _, n := range []uint32{1, 8} {
					launches += k.expect(t, program, fmt.Sprint("k", i), memory, r, n)
				}
			}
			if launches < kernels {
				t.Errorf("only %d launches had no race", launches)
			}
		})
	}
}

// expect returns how many launches it made: none if the work-items would race.
func (k accessing) expect(t *testing.T, program runner.Program, name string, memory *fenced, r *rand.Rand, n uint32) int {
	t.Helper()
	data := make([]uint32, accessGroups*64)
	for i := range data {
		data[i] = r.Uint32()
	}
	want := k.modelLaunch(memory, n, data)
	if want == nil {
		return 0
	}
	about := fmt.Sprintf("%s, with n = %d, at %s if %s: %+v in groups of %v", name, n, k.index.text, k.takesPart.text, k.fields, k.groupSize)
	offset, differs := memory.expect(t, oneOf(r, true, false), func(origin uint64) {
		args := []runner.Arg{{Buffer: make([]byte, 8*len(data))}, {Buffer: append(bytesOf(origin), bytesOf(data...)...)}, {Value: bytesOf(n)}, {Local: localCopy}}
		got, err := runner.Once(program, runner.Job{Kernel: name, Groups: [3]int{accessGroups, 1, 1}, GroupSize: k.groupSize, Args: args})
		if err != nil {
			t.Fatalf("%s: %v", about, err)
		}
		for i := range want {
			if hash := binary.LittleEndian.Uint64(got[8*i:]); hash != want[i] {
				t.Fatalf("%s: work-item %d has the hash %#x; want %#x", about, i, hash, want[i])
			}
		}
	})
	if differs {
		t.Fatalf("%s: the byte at %d is wrong", about, offset)
	}
	return 1
}
