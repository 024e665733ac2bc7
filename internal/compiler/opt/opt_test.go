package opt

import (
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

// example is the body of a function before a pass and after it. Without an after, the pass must change nothing.
type example struct{ name, before, after string }

// head starts every example. A trap stands for a use of its operands.
const head = `
func f0
  slot s size=8 align=8
entry(%x:i32, %y:i32, %c:bool, %p:ptr, %i:i64):
`

func expectExamples(t *testing.T, p pass.Pass, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			f := irtest.Func(t, head+e.before)
			changed := new(pass.Runner).Run(p, f)
			if changed != (e.after != "") {
				t.Errorf("%s reports that changed is %v", p.Name, changed)
			}
			if e.after == "" {
				e.after = e.before
			}
			want := irtest.Func(t, head+e.after)
			// Unused slots are for the dead-code pass, which has its own test of them.
			want.Slots = want.Slots[:len(f.Slots)]
			irtest.Expect(t, f, want.String())
		})
	}
}

// This is what clang -O0 makes of: int t = x; if (c) t = t << 2; *p = t + 0;
// It needs mem2reg and each of the four passes of Simplify.
func TestFuncGivesUnoptimisedCodeItsCanonicalForm(t *testing.T) {
	f := irtest.Func(t, `
func f0
  slot t size=4 align=4
  slot pointer size=8 align=8
entry(%x:i32, %c:bool, %p:ptr):
  store &pointer, &t
  store &t, %x
  branch %c, then, after(%p)
then:
  %old:i32 = load &t
  %new:i32 = shl %old, 2:i32
  %where:ptr = load &pointer
  store %where, %new
  jump after(%p)
after(%q:ptr):
  %t:i32 = load &t
  %sum:i32 = add %t, 0:i32
  store %q, %sum
  return`)
	Func(new(pass.Runner), f)
	irtest.Expect(t, f, `
func f0
entry(%x:i32, %c:bool, %p:ptr):
  %new:i32 = mul %x, 4:i32
  %t:i32 = select %c, %new, %x
  store %p, %t
  return`)
}

func TestDeadCode(t *testing.T) {
	expectExamples(t, deadCode, []example{
		{"a chain of unused values, and the slot that only they use", `
			%a:i32 = load &s
			%b:i32 = udiv %a, %y
			store %p, %x
			return`, `
			store %p, %x
			return`},
		{"a counter that only feeds itself", `
			jump loop(0:i32, %x)
		loop(%n:i32, %kept:i32):
			%next:i32 = add %n, 1:i32
			store %p, %kept
			branch %c, loop(%next, %y), done
		done:
			return`, `
			jump loop(%x)
		loop(%kept:i32):
			store %p, %kept
			branch %c, loop(%y), done
		done:
			return`},
		{"effects stay", `
			%a:i32 = load[volatile] &s
			%b:i32 = atomic_load %p
			%d:i32 = atomic_rmw[add] %p, %x
			%e:ptr = host[malloc] %i
			divisible %c
			prefetch %p
			barrier
			return`, ""},
	})
}

func TestBlockParams(t *testing.T) {
	expectExamples(t, blockParams, []example{
		{"one value on every edge", `
			jump loop(%x)
		loop(%same:i32):
			store %p, %same
			jump loop(%same)`, `
			jump loop(%x)
		loop(%unused:i32):
			store %p, %x
			jump loop(%x)`},
		{"the extension of another parameter", `
			jump loop(0:i32, 0:i64)
		loop(%n:i32, %long:i64):
			store %p, %long
			%next:i32 = add %n, 1:i32
			%extended:i64 = uconvert %next
			jump loop(%next, %extended)`, `
			jump loop(0:i32, 0:i64)
		loop(%n:i32, %unused:i64):
			%long:i64 = uconvert %n
			store %p, %long
			%next:i32 = add %n, 1:i32
			%extended:i64 = uconvert %next
			jump loop(%next, %extended)`},
		{"one computation in both arms", `
			branch %c, left, right
		left:
			%a:ptr = ptradd %p, %i
			jump join(%a)
		right:
			%b:ptr = ptradd %p, %i
			jump join(%b)
		join(%q:ptr):
			store %q, %x
			return`, `
			branch %c, left, right
		left:
			%a:ptr = ptradd %p, %i
			jump join(%a)
		right:
			%b:ptr = ptradd %p, %i
			jump join(%b)
		join(%unused:ptr):
			%q:ptr = ptradd %p, %i
			store %q, %x
			return`},
		{"different values, and equal loads", `
			branch %c, left, right
		left:
			%a:i32 = load %p
			store %p, %x
			jump join(%x, %a)
		right:
			%b:i32 = load %p
			jump join(%y, %b)
		join(%u:i32, %v:i32):
			trap "", %u, %v`, ""},
	})
}

func TestValueNumbering(t *testing.T) {
	expectExamples(t, valueNumbering, []example{
		{"a dominating equal value, after folding", `
			%same:i32 = add %x, 0:i32
			%a:i32 = xor %same, 5:i32
			jump next
		next:
			%b:i32 = xor 5:i32, %x
			trap "", %a, %b`, `
			%a:i32 = xor %x, 5:i32
			jump next
		next:
			trap "", %a, %a`},
		{"loads, and values in sibling blocks", `
			%a:i32 = load %p
			%b:i32 = load %p
			branch %c, left, right
		left:
			%l:i32 = mul %a, %b
			trap "", %l
		right:
			%r:i32 = mul %a, %b
			trap "", %r`, ""},
		{"shifts and subtractions of constants", `
			%a:i32 = shl %x, 3:i32
			%b:i32 = sub %y, 7:i32
			trap "", %a, %b`, `
			%a:i32 = mul %x, 8:i32
			%b:i32 = add %y, -7:i32
			trap "", %a, %b`},
		{"an or is an addition only where nothing carries", `
			%a:i32 = mul %x, 4:i32
			%b:i32 = or %a, 3:i32
			%d:i32 = or %a, 4:i32
			trap "", %b, %d`, `
			%a:i32 = mul %x, 4:i32
			%b:i32 = add %a, 3:i32
			%d:i32 = or %a, 4:i32
			trap "", %b, %d`},
		{"the constant of p[i+1] moves to the last step", `
			%next:i64 = add %i, 1:i64
			%bytes:i64 = mul %next, 4:i64
			%q:ptr = ptradd %p, %bytes
			trap "", %q`, `
			%next:i64 = add %i, 1:i64
			%scaled:i64 = mul %i, 4:i64
			%bytes:i64 = add %scaled, 4:i64
			%base:ptr = ptradd %p, %scaled
			%q:ptr = ptradd %base, 4:i64
			trap "", %q`},
		{"a pair of shifts is a sign extension", `
			%high:i64 = shl %i, 32:i64
			%e:i64 = ashr %high, 32:i64
			trap "", %e`, `
			%high:i64 = mul %i, 0x100000000:i64
			%low:i32 = uconvert %i
			%e:i64 = sconvert %low
			trap "", %e`},
		{"it may be scaled, and of a sum", `
			%high:i64 = mul %i, 0x300000000:i64
			%sum:i64 = add %high, 0x100000000:i64
			%e:i64 = ashr %sum, 30:i64
			trap "", %e`, `
			%high:i64 = mul %i, 0x300000000:i64
			%sum:i64 = add %high, 0x100000000:i64
			%low:i32 = uconvert %i
			%thrice:i32 = mul %low, 3:i32
			%index:i32 = add %thrice, 1:i32
			%wide:i64 = sconvert %index
			%e:i64 = mul %wide, 4:i64
			trap "", %e`},
		{"a truncation can't be undone", `
			%low:i32 = uconvert %i
			%e:i64 = uconvert %low
			trap "", %e`, ""},
		{"group id times size plus local id", `
			%group:i64 = query[group_id y]
			%size:i64 = query[group_size y]
			%local:i64 = query[local_id y]
			%start:i64 = mul %group, %size
			%id:i64 = add %start, %local
			trap "", %id`, `
			%group:i64 = query[group_id y]
			%size:i64 = query[group_size y]
			%local:i64 = query[local_id y]
			%start:i64 = mul %group, %size
			%global:i64 = query[global_id y]
			%offset:i64 = query[global_offset y]
			%id:i64 = sub %global, %offset
			trap "", %id`},
	})
}

func TestSimplifyCFG(t *testing.T) {
	expectExamples(t, simplifyCFG, []example{
		{"a switch on a constant", `
			switch 7:i32, other, 3: other, 7: seven(%x)
		other:
			return
		seven(%v:i32):
			trap "", %v`, `
			trap "", %x`},
		{"an empty block", `
			branch %c, empty, busy
		empty:
			jump join(%x)
		busy:
			fence
			jump join(%y)
		join(%v:i32):
			trap "", %v`, `
			branch %c, join(%x), busy
		busy:
			fence
			jump join(%y)
		join(%v:i32):
			trap "", %v`},
		{"if-conversion", `
			branch %c, then, join(%x)
		then:
			%a:i32 = add %x, 1:i32
			jump join(%a)
		join(%v:i32):
			trap "", %v`, `
			%a:i32 = add %x, 1:i32
			%v:i32 = select %c, %a, %x
			trap "", %v`},
		{"a division stays behind its branch", `
			branch %c, then, join(%x)
		then:
			%a:i32 = udiv %x, %y
			jump join(%a)
		join(%v:i32):
			trap "", %v`, ""},
		{"an endless empty loop", `
			jump loop
		loop:
			jump loop`, ""},
	})
}

func TestMem2reg(t *testing.T) {
	expectExamples(t, mem2reg, []example{
		{"two stores meet in a parameter", `
			store &s, %x
			branch %c, then, join
		then:
			store &s, %y
			jump join
		join:
			%v:i32 = load &s
			trap "", %v`, `
			branch %c, then, join(%x)
		then:
			jump join(%y)
		join(%v:i32):
			trap "", %v`},
		{"a loop's counter, which starts as zero", `
			jump loop
		loop:
			%n:i32 = load &s
			%next:i32 = add %n, 1:i32
			store &s, %next
			jump loop`, `
			jump loop(0:i32)
		loop(%n:i32):
			%next:i32 = add %n, 1:i32
			jump loop(%next)`},
		{"two fields that are read as one little-endian word", `
			store &s, 1:i32
			store &s+4, 2:i32
			%both:i64 = load &s
			trap "", %both`, `
			trap "", 0x200000001:i64`},
		{"a copy into the slot", `
			memcopy &s, %p, 4:i64
			%f:f32 = load &s
			trap "", %f`, `
			%f:f32 = load %p
			trap "", %f`},
		{"an address that escapes", `
			store &s, %x
			store %p, &s
			%v:i32 = load &s
			trap "", %v`, ""},
		{"an index that is not constant", `
			store &s, %x
			%q:ptr = ptradd &s, %i
			%v:i32 = load %q
			trap "", %v`, ""},
		{"a volatile access", `
			store[volatile] &s, %x
			return`, ""},
		{"an access past the end", `
			store &s+6, %x
			return`, ""},
	})
}

func TestPostponeFaults(t *testing.T) {
	expectExamples(t, PostponeFaults, []example{
		{"a division that was hoisted above its guard", `
			%q:i32 = udiv %x, %y
			branch %c, use, done
		use:
			%r:i32 = add %q, 1:i32
			store %p, %r
			store %p, %q
			jump done
		done:
			return`, `
			%ok:bool = ne %y, 0:i32
			%safe:i32 = select %ok, %y, 1:i32
			%q:i32 = udiv %x, %safe
			branch %c, use, done
		use:
			%r:i32 = add %q, 1:i32
			divisible %ok
			store %p, %r
			store %p, %q
			jump done
		done:
			return`},
		{"a quotient that is passed along one edge", `
			%q:i32 = sdiv %x, %y
			branch %c, join(%q), join(%x)
		join(%v:i32):
			trap "", %v`, `
			%ok:bool = ne %y, 0:i32
			%safe:i32 = select %ok, %y, 1:i32
			%q:i32 = sdiv %x, %safe
			branch %c, check, join(%x)
		check:
			divisible %ok
			jump join(%q)
		join(%v:i32):
			trap "", %v`},
		{"a division that is used at once", `
			%q:i32 = udiv %x, %y
			store %p, %q
			return`, ""},
	})
}

func TestExpandSmallCopies(t *testing.T) {
	expectExamples(t, ExpandSmallCopies, []example{
		{"a fill", `
			memset %p, 1:i8, 6:i64
			return`, `
			store %p, 0x01010101:i32
			%q:ptr = ptradd %p, 4:i64
			store %q, 0x0101:i16
			return`},
		{"a copy reads all before it writes, as the ranges may overlap", `
			memcopy &s+1, &s, 5:i64
			return`, `
			%a:i32 = load &s
			%b:i8 = load &s+4
			store &s+1, %a
			store &s+5, %b
			return`},
		{"long and variable sizes", `
			memset %p, 0:i8, 257:i64
			memset %p, 0:i8, %i
			return`, ""},
	})
}
