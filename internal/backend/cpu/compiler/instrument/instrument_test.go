package instrument

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

const kernel = `
module checked
global g0 name="table" size=16 align=16
kernel "k" f0(value 0, value 8)
func f0 name="k"
entry(%p:ptr, %n:i64):
`

// The operands of the checks are as in cgen/check.h, and the first is mostly the site. For "order" it is
// abi.Release (0), AcquireOwn (1) or AcquireOthers (2). An atomic's last is a sum of abi.Writes (1), Atomic (2) and Accumulates (8).
func TestEachInstructionGetsItsChecks(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"a store through an argument, which defines every bit": {`
			store[align=4] %p, 7:i32`, `
			%bits:ptr = check[store] 0:i32, %p, 4:i64, %p, 7:i32
			check[aligned] 0:i32, %p, 4:i64, 4:i64
			store %bits, -1:i32
			store[align=4] %p, 7:i32`},
		"an index into a variable": {`
			%q:ptr = ptradd &g0, %n
			store %q, 7:i32`, `
			%q:ptr = ptradd &g0, %n
			check[within] 0:i32, %q, 4:i64, &g0, 16:i64, 0:i32
			%bits:ptr = check[store] 0:i32, %q, 4:i64, 0:ptr, 7:i32
			store %bits, -1:i32
			store %q, 7:i32`},
		"an atomic just inside a variable, which acquires its worker's releases before it makes one": {`
			%x:i32 = atomic_rmw[add] &g0+12, 1:i32`, `
			%bits:ptr = check[atomic] 0:i32, &g0+12, 4:i64, 0:ptr, 11:i32
			check[order] 1:i32, &g0+12, 0:i32, 2:i32
			check[order] 0:i32, &g0+12, 0:i32, 16:i32
			%x:i32 = atomic_rmw[add] &g0+12, 1:i32
			check[order] 2:i32, &g0+12, 0:i32, 2:i32`},
		"a constant index just outside": {`
			store &g0+13, 7:i32`, `
			check[within] 0:i32, &g0+13, 4:i64, &g0, 16:i64, 0:i32
			%bits:ptr = check[store] 0:i32, &g0+13, 4:i64, 0:ptr, 7:i32
			store %bits, -1:i32
			store &g0+13, 7:i32`},
		"a fill of any size": {`
			memset &g0, 0:i8, %n`, `
			check[within] 0:i32, &g0, %n, &g0, 16:i64, 0:i32
			check[fill] 0:i32, &g0, 0:ptr, 0:i8, 0:i8, %n`},
		"only a divisor that may be zero": {`
			%a:i64 = udiv %n, 3:i64
			%b:i64 = udiv %a, %n
			host[use] %b`, `
			%a:i64 = udiv %n, 3:i64
			check[divisor] 0:i32, %n
			%b:i64 = udiv %a, %n
			host[use] %b`},
		"a barrier with no mark, which fences both address spaces": {`
			barrier`, `
			check[barrier] 0:i32, 768:i32
			barrier`},
	} {
		t.Run(name, func(t *testing.T) {
			m := irtest.Module(t, kernel+c.before+"\nreturn")
			Module(new(pass.Runner), m)
			irtest.Expect(t, m.Funcs[0], kernel+c.after+"\nreturn")
		})
	}
}

func TestTheTableExplainsEachSiteAndVariable(t *testing.T) {
	m := irtest.Module(t, kernel+`
		slot s name="scratch" size=8 align=8
		%q:ptr = ptradd &s, %n
		%x:i32 = load %q at "a.cl":3
		store %p, %x at "a.cl":4
		return`)
	slot := m.Funcs[0].Slots[0]
	Module(new(pass.Runner), m)
	var got abi.Checks
	testenv.Check(t, json.Unmarshal(m.Checks, &got))
	want := abi.Checks{
		// The load has one site for its bounds, and one as the origin of an undefined value.
		Sites:   []abi.Site{{Function: "k", Line: "a.cl:3"}, {Function: "k", Line: "a.cl:3"}, {Function: "k", Line: "a.cl:4", Writes: true}},
		Globals: []abi.Variable{{Name: "table", Size: 16}},
		Slots:   []abi.Variable{{Name: "scratch", Size: 8}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v; want %+v", got, want)
	}
	if slot.Size != 8+abi.SlotRedZone+8 {
		t.Errorf("the slot has %d bytes, and so no room for a red zone and its definedness", slot.Size)
	}
}
