package vectorize

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

var avx2 = Target{Lanes: 8, Registers: 16, FMA: true}

// kernelText starts a kernel in which %element is &a[id], for an array of 32-bit elements.
const kernelText = `
kernel "k" f0(value 0, value 8)
func f0
  slot private size=64 align=4
entry(%a:ptr, %n:i64):
  %id:i64 = query[global_id x]
  %bytes:i64 = mul %id, 4:i64
  %element:ptr = ptradd %a, %bytes
`

func vectorized(t *testing.T, body string) (*ir.Kernel, error) {
	t.Helper()
	m := irtest.Module(t, kernelText+body+"\nreturn")
	k := m.Kernels[0]
	err := Kernel(new(pass.Runner), m, k, avx2)
	testenv.Check(t, m.Verify())
	return k, err
}

// batchText is what kernelText becomes. %mask has the lanes that are within the row.
const batchText = `
func f1 lanes=8
entry(%a:ptr, %n:i64):
  %row:i64 = query[row x]
  %first:i64 = query[local_id x]
  %left:i64 = sub %row, %first
  %step:i64 = query[row y]
  %isLast:bool = ult %left, %step
  %count:i64 = select %isLast, %left, %step
  %mask:<bool> = first_lanes %count
  %id:i64 = query[global_id x]
  %bytes:i64 = mul %id, 4:i64
  %element:ptr = ptradd %a, %bytes
  %ahead:ptr = ptradd %element, 2048:i64
  prefetch %ahead
`

func TestConsecutiveAccessesStayOneLoadAndOneStore(t *testing.T) {
	k, err := vectorized(t, `
		%x:i32 = load %element
		%shared:i32 = load %a
		%y:i32 = add %x, %shared
		store %element, %y`)
	testenv.Check(t, err)
	irtest.Expect(t, k.Func, batchText+`
		%x:<i32> = load %element, %mask
		%shared:i32 = load %a
		%everywhere:<i32> = splat %shared
		%y:<i32> = add %x, %everywhere
		store %element, %y, %mask
		return`)
}

const (
	testsSign = `
		%x:i32 = load %element
		%negative:bool = slt %x, 0:i32
		branch %negative, then, done
	then:
	`
	testsSigns = batchText + `
		%x:<i32> = load %element, %mask
		%negative:<bool> = slt %x, 0:<i32>
		%taking:<bool> = and %mask, %negative
	`
)

func TestADivergentBranchBecomesAMask(t *testing.T) {
	k, err := vectorized(t, testsSign+"store %element, 0:i32\njump done\ndone:")
	testenv.Check(t, err)
	irtest.Expect(t, k.Func, testsSigns+"store %element, 0:<i32>, %taking\nreturn")
}

// The load of one word has no mask, and its address may be bad unless some lane wants it.
func TestABlockThatMayFaultIsSkippedIfNoLaneWantsIt(t *testing.T) {
	k, err := vectorized(t, testsSign+"%y:i32 = load %a\nstore %element, %y\njump done\ndone:")
	testenv.Check(t, err)
	irtest.Expect(t, k.Func, testsSigns+`
		%some:bool = any %taking
		branch %some, then, done
	then:
		%y:i32 = load %a
		%everywhere:<i32> = splat %y
		store %element, %everywhere, %taking
		jump done
	done:
		return`)
}

func TestTheMaskAfterAJoinIsThatBeforeItsBranch(t *testing.T) {
	k, err := vectorized(t, `
		%inside:bool = ult %id, %n
		branch %inside, body, end
	body:`+testsSign+`
		%y:i32 = load %a
		store %element, %y
		jump done
	done:
		%old:i32 = atomic_rmw[exchange] %a, 1:i32
		jump end
	end:`)
	testenv.Check(t, err)
	before, after := irtest.Find(k.Func, ir.Load)[0], irtest.Find(k.Func, ir.Each)[0]
	if before.Args[1] != after.Args[len(after.Args)-1] {
		t.Errorf("got:\n%v", k.Func)
	}
}

func TestOnlyAnArrayThatIsNotReadMayBypassTheCaches(t *testing.T) {
	for body, want := range map[string]int{
		"store %element, 1:i32":                             0, // eight lanes fill half of a cache line
		"%p:ptr = ptradd %element, %bytes\nstore %p, 1:i64": 1,
		"%p:ptr = ptradd %element, %bytes\n%x:i64 = load %p\n%y:i64 = add %x, 1:i64\nstore %p, %y": 0,
	} {
		k, err := vectorized(t, body)
		testenv.Check(t, err)
		if got := strings.Count(k.Func.String(), "uncached"); got != want {
			t.Errorf("want %d uncached stores in:\n%v", want, k.Func)
		}
	}
}

// Each row has a kernel, and how often some operations should be in its vectorized function.
func TestEachKindOfInstructionGetsItsCheapestForm(t *testing.T) {
	const field = "%q:ptr = ptradd %a, %offset\n%x:i32 = load %q\n"
	sumOfColumn := func(id string) string {
		return "%column:i64 = query[" + id + ` x]
			%start:i64 = mul %column, 4:i64
			jump loop(%start, 0:i64, 0:i32)
		loop(%offset:i64, %i:i64, %sum:i32):
			` + field + `%more:i32 = add %sum, %x
			%below:i64 = add %offset, %n
			%next:i64 = add %i, 1:i64
			%again:bool = ult %next, %n
			branch %again, loop(%below, %next, %more), done
		done:
			store %element, %more`
	}
	manyExponentials, longSum := "%e0:f32 = math[exp] %x\n", ""
	for i := range 12 {
		longSum += fmt.Sprintf("%%s%d:i64 = add %%s%d, %%n\n", i+1, i)
		manyExponentials += fmt.Sprintf("%%e%d:f32 = math[exp] %%e%d\n", i+1, i)
	}
	for name, c := range map[string]struct {
		body string
		want map[ir.Op]int
	}{
		"an index from memory is gathered": {`
			%index:i32 = load %element
			%offset:i64 = sconvert %index
			` + field + `store %element, %x`, map[ir.Op]int{ir.Gather: 1, ir.Load: 1}},
		"a speculative stride has a load, and a gather to fall back on": {`
			%column:i64 = urem %id, %n
			%offset:i64 = mul %column, 4:i64
			` + field + `store %element, %x`, map[ir.Op]int{ir.Gather: 1, ir.Load: 1}},
		"a table that every group reads is gathered at the end of a page": {sumOfColumn("local_id"), map[ir.Op]int{ir.Gather: 1, ir.Load: 1}},
		"a group's own columns are not, and have a load with no mask too": {sumOfColumn("global_id"), map[ir.Op]int{ir.Gather: 0, ir.Load: 2}},
		"a record that a row shares falls back on one load for each lane": {`
			%row:i64 = udiv %id, %n
			%offset:i64 = mul %row, 8:i64
			` + field + `%r:ptr = ptradd %q, 4:i64
			%y:i32 = load %r
			%sum:i32 = add %x, %y
			store %element, %sum`, map[ir.Op]int{ir.Load: 2, ir.Gather: 0, ir.GatherRecords: 2}},
		"a record is recognised however long its address is": {`
			%word:i32 = load %element
			%s0:i64 = sconvert %word
			` + longSum + `%offset:i64 = mul %s12, 8:i64
			` + field + `%r:ptr = ptradd %q, 4:i64
			%y:i32 = load %r
			%sum:i32 = add %x, %y
			store %element, %sum`, map[ir.Op]int{ir.Gather: 0, ir.GatherRecords: 2}},
		"a small table is permuted": {`
			%word:i32 = load %element
			%index:i64 = uconvert %word
			%offset:i64 = and %index, 60:i64
			` + field + `store %element, %x`, map[ir.Op]int{ir.Permute: 2}},
		"a larger one is not": {`
			%word:i32 = load %element
			%index:i64 = uconvert %word
			%offset:i64 = and %index, 252:i64
			` + field + `store %element, %x`, map[ir.Op]int{ir.Permute: 0}},
		"a byte at an index from memory is updated in one step": {`
			%index:i32 = load %element
			%offset:i64 = sconvert %index
			%q:ptr = ptradd %a, %offset
			%x:i8 = load %q
			%y:i8 = add %x, 1:i8
			store %q, %y`, map[ir.Op]int{ir.Each: 1, ir.Gather: 0, ir.Scatter: 0}},
		"a sum of records is sorted only after its loop": {`
			%start:i64 = mul %id, 8:i64
			jump loop(%start, 0:i64, 0:i32, 0:i32)
		loop(%offset:i64, %i:i64, %sumX:i32, %sumY:i32):
			` + field + `%r:ptr = ptradd %q, 4:i64
			%y:i32 = load %r
			%moreX:i32 = add %sumX, %x
			%moreY:i32 = add %sumY, %y
			%below:i64 = add %offset, %n
			%next:i64 = add %i, 1:i64
			%again:bool = ult %next, %n
			branch %again, loop(%below, %next, %moreX, %moreY), done
		done:
			%own:ptr = ptradd %a, %start
			%second:ptr = ptradd %own, 4:i64
			store %own, %moreX
			store %second, %moreY`, map[ir.Op]int{ir.Unzip: 0}},
		"a falling address is loaded and reversed": {`
			%offset:i64 = sub %n, %bytes
			` + field + `store %element, %x`, map[ir.Op]int{ir.Shuffle: 1, ir.Load: 1}},
		"two fields of a record are loaded together": {`
			%offset:i64 = mul %id, 8:i64
			` + field + `%r:ptr = ptradd %q, 4:i64
			%y:i32 = load %r
			%sum:i32 = add %x, %y
			store %element, %sum`, map[ir.Op]int{ir.Gather: 0, ir.Load: 2, ir.Unzip: 2}},
		"a record at an index from memory is one load for each lane": {`
			%index:i32 = load %element
			%offset:i64 = sconvert %index
			` + field + `%r:ptr = ptradd %q, 4:i64
			%y:i32 = load %r
			store %q, %y
			store %r, %x`, map[ir.Op]int{ir.Gather: 0, ir.Scatter: 0, ir.GatherRecords: 2, ir.ScatterRecords: 2}},
		"a store to the same memory keeps two loads apart": {`
			%index:i32 = load %element
			%offset:i64 = sconvert %index
			` + field + `store %element, %x
			%r:ptr = ptradd %q, 4:i64
			%y:i32 = load %r
			store %element, %y`, map[ir.Op]int{ir.Gather: 2, ir.GatherRecords: 0}},
		"neighbouring bytes are gathered as one word": {`
			%index:i32 = load %element
			%offset:i64 = sconvert %index
			%q:ptr = ptradd %a, %offset
			%r:ptr = ptradd %q, 2:i64
			%x:i8 = load %q
			%y:i8 = load %r
			%sum:i8 = add %x, %y
			store %a, %sum`, map[ir.Op]int{ir.Gather: 1}},
		"a part of the local id makes a fixed pattern": {`
			%local:i64 = query[local_id x]
			%row:i64 = lshr %local, 1:i64
			%offset:i64 = mul %row, 4:i64
			` + field + `store %element, %x`, map[ir.Op]int{ir.Shuffle: 1, ir.Load: 1}},
		"a stride that an argument gives is tested": {`
			%offset:i64 = mul %bytes, %n
			` + field + `store %element, %x`, map[ir.Op]int{ir.Permute: 1, ir.Gather: 1}},
		"a maths function that is used often is called": {"%x:f32 = load %element\n" + manyExponentials + "store %element, %e12",
			map[ir.Op]int{ir.Call: 13, ir.Math: 0}},
		"arithmetic on both fields of a record needs no shuffle": {`
			%offset:i64 = mul %id, 8:i64
			` + field + `%r:ptr = ptradd %q, 4:i64
			%y:i32 = load %r
			%moreX:i32 = add %x, 7:i32
			%moreY:i32 = add %y, 7:i32
			store %q, %moreX
			store %r, %moreY`, map[ir.Op]int{ir.Unzip: 0, ir.Store: 2}},
		"different arithmetic on them does": {`
			%offset:i64 = mul %id, 8:i64
			` + field + `%r:ptr = ptradd %q, 4:i64
			%y:i32 = load %r
			%moreX:i32 = add %x, 7:i32
			%moreY:i32 = add %y, 8:i32
			store %q, %moreX
			store %r, %moreY`, map[ir.Op]int{ir.Unzip: 2, ir.Store: 2}},
		"a private array that is filled whole is still interleaved": {`
			memset &private, 0:i8, 64:i64
			%offset:i64 = mul %n, 4:i64
			%q:ptr = ptradd &private, %offset
			%x:i32 = load %q
			store %element, %x`, map[ir.Op]int{ir.Gather: 0, ir.Each: 0, ir.Shuffle: 0}},
		"a short copy is a load and a store": {`
			memcopy %element, %a, 4:i64`, map[ir.Op]int{ir.Each: 0, ir.Load: 1, ir.Store: 1}},
		"private arrays are interleaved, so one index needs no gather": {`
			%offset:i64 = mul %n, 4:i64
			%q:ptr = ptradd &private, %offset
			%x:i32 = load %element
			store %q, %x
			%y:i32 = load &private+8
			store %element, %y`, map[ir.Op]int{ir.Gather: 0, ir.Scatter: 0, ir.Store: 2, ir.Pick: 0}},
		"additions to one counter are one atomic": {`
			%ticket:i32 = atomic_rmw[add] %a, 1:i32
			store %element, %ticket`, map[ir.Op]int{ir.AtomicRMW: 1, ir.Each: 0}},
		"exchanges can't be combined": {`
			%old:i32 = atomic_rmw[exchange] %a, 1:i32
			store %element, %old`, map[ir.Op]int{ir.AtomicRMW: 0, ir.Each: 1}},
		"a bound on the id is a count of lanes": {`
			%inside:bool = ult %id, %n
			%x:i32 = select %inside, 5:i32, 7:i32
			store %element, %x`, map[ir.Op]int{ir.FirstLanes: 2, ir.Iota: 0}},
		"a division goes through doubles, and checks only running lanes": {`
			%x:i32 = load %element
			%q:i32 = udiv 100:i32, %x
			store %element, %q`, map[ir.Op]int{ir.FDiv: 1, ir.Divisible: 1, ir.UDiv: 0, ir.Each: 0}},
		"exp needs no call": {`
			%x:f32 = load %element
			%y:f32 = math[exp] %x
			store %element, %y`, map[ir.Op]int{ir.Each: 0}},
		"a call is inlined": {`
			call[f1] %element
			return
		func f1
		entry(%p:ptr):
			store %p, 1:i32`, map[ir.Op]int{ir.Call: 0, ir.Each: 0, ir.Store: 1}},
		"a walk along a row of one's own goes through a window": {`
			%start:i64 = mul %id, %n
			jump loop(%start, 0:i64, 0:i32)
		loop(%offset:i64, %i:i64, %sum:i32):
			` + field + `%more:i32 = add %sum, %x
			%nextOffset:i64 = add %offset, 4:i64
			%next:i64 = add %i, 1:i64
			%again:bool = ult %next, %n
			branch %again, loop(%nextOffset, %next, %more), done
		done:
			store %element, %more`, map[ir.Op]int{ir.GatherRecords: 8, ir.Unzip: 24, ir.Gather: 1}}, // 8 vectors, in 3 rounds
	} {
		t.Run(name, func(t *testing.T) {
			k, err := vectorized(t, c.body)
			testenv.Check(t, err)
			for op, want := range c.want {
				if got := len(irtest.Find(k.Func, op)); got != want {
					t.Errorf("it has %d of %v; want %d:\n%v", got, op, want, k.Func)
				}
			}
		})
	}
}

func TestAKernelWhoseRowsAreAlongXIsTransposed(t *testing.T) {
	k, err := vectorized(t, `
		%y:i64 = query[global_id y]
		%row:i64 = mul %id, %n
		%index:i64 = add %row, %y
		%offset:i64 = mul %index, 4:i64
		%q:ptr = ptradd %a, %offset
		store %q, 0:i32`)
	testenv.Check(t, err)
	if !k.Transposed || k.Func.Has(ir.Scatter) {
		t.Errorf("transposed is %v, for:\n%v", k.Transposed, k.Func)
	}
}

func TestALoopCarriedVectorSpansSeveralRegisters(t *testing.T) {
	k, err := vectorized(t, `
		%start:f32 = load %element
		jump loop(%start, 0:i64)
	loop(%x:f32, %i:i64):
		%square:f32 = fmul %x, %x
		%next:i64 = add %i, 1:i64
		%again:bool = ult %next, %n
		branch %again, loop(%square, %next), done
	done:
		store %element, %square`)
	testenv.Check(t, err)
	if k.Func.Lanes != 4*avx2.Lanes {
		t.Errorf("it has %d lanes", k.Func.Lanes)
	}
}

func TestGroupsAreFusedOnlyIfTheKernelCannotTellThemApart(t *testing.T) {
	for body, want := range map[string]bool{
		"store %element, 0:i32":                          true,
		"store %element, 0:i32\nbarrier":                 false,
		"store %element, &l0":                            false,
		"%g:i64 = query[group_id x]\nstore %element, %g": false,
	} {
		k, err := vectorized(t, body)
		testenv.Check(t, err)
		if (k.Fuse > 0) != want {
			t.Errorf("%q: Fuse is %d", body, k.Fuse)
		}
	}
}

func TestOnlyAtomicsOnWorkGroupMemoryLoseTheirLock(t *testing.T) {
	k, err := vectorized(t, `
		%local:ptr = ptradd &l0, %bytes
		%x:i32 = atomic_rmw[add] %local, 1:i32
		%y:i32 = atomic_rmw[add] %element, 1:i32`)
	testenv.Check(t, err)
	if each := irtest.Find(k.Func, ir.Each); len(each) != 2 || !each[0].Unshared || each[1].Unshared {
		t.Errorf("got:\n%v", k.Func)
	}
}

func TestABatchIsASubgroupIfTheKernelHasCollectives(t *testing.T) {
	const body = `
		%x:i32 = uconvert %id
		%total:i32 = subgroup_reduce[add] %x, 0:i32
		barrier[subgroup]
		store %element, %total
		return`
	for attributes, wantFlat := range map[string][]bool{
		"":                            {false, true}, // the launch's shape decides
		"size_x=64 size_y=2 size_z=1": {false},
		"size_x=8 size_y=8 size_z=1":  {true},
	} {
		m := irtest.Module(t, strings.Replace(kernelText, "value 8)", "value 8) subgroup=32 "+attributes, 1)+body)
		testenv.Check(t, Kernel(new(pass.Runner), m, m.Kernels[0], avx2))
		var flat []bool
		for _, k := range m.Kernels {
			flat = append(flat, k.Flat)
			if swizzles := len(irtest.Find(k.Func, ir.Shuffle)); k.Func.Lanes != 32 || swizzles != 5 || k.Func.Has(ir.Barrier) {
				t.Errorf("with %q:\n%v", attributes, k.Func)
			}
		}
		if !slices.Equal(flat, wantFlat) {
			t.Errorf("with %q, the versions that are flat are %v; want %v", attributes, flat, wantFlat)
		}
	}
}

func TestAKernelThatStaysScalarIsUntouchedAndSaysWhy(t *testing.T) {
	const use = "store %element, 0:i32\n"
	for want, body := range map[string]string{
		"it doesn't ask for its work-item's id": "store %a, %n",
		"is recursive":                          use + "call[f0] %a, %n",
		"it calls through a function pointer":   use + "call_indirect %a",
		"it calls free":                         use + "host[free] %a",
		"it has a loop with several entries":    use + "%c:bool = eq %n, 0:i64\nbranch %c, x, y\nx:\nfence\njump y\ny:\nfence\nbranch %c, x, z\nz:",
		"a loop waits on atomic": use + `jump spin
		spin:
			%held:i32 = atomic_cas %a, 0:i32, 1:i32
			%busy:bool = ne %held, 0:i32
			branch %busy, spin, done
		done:`,
		"it mostly gathers and scatters": `
			%first:ptr = load %element
			jump chase(%first)
		chase(%node:ptr):
			%left:ptr = load %node
			store %left, 0:i32
			%right:ptr = load %left
			store %right, 0:i32
			%next:ptr = load %right
			%again:bool = ne %next, %a
			branch %again, chase(%next), done
		done:`,
		"each work-item fills a stretch of memory": `
			%start:i64 = mul %id, %n
			jump fill(%start, 0:i64)
		fill(%offset:i64, %i:i64):
			%q:ptr = ptradd %a, %offset
			store %q, 0:i32
			%nextOffset:i64 = add %offset, 4:i64
			%next:i64 = add %i, 1:i64
			%again:bool = ult %next, %n
			branch %again, fill(%nextOffset, %next), done
		done:`,
	} {
		k, err := vectorized(t, body)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
		irtest.Expect(t, k.Func, kernelText+body+"\nreturn")
	}
}
