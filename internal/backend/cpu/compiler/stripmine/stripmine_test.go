package stripmine

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

// counted is "do BODY while (++i < n)", in which %element is &a[i].
func counted(body string) string {
	return `
func f0
entry(%a:ptr, %from:i32, %n:i32):
  jump loop(%from)
loop(%i:i32):
  %long:i64 = sconvert %i
  %bytes:i64 = mul %long, 4:i64
  %element:ptr = ptradd %a, %bytes
  ` + body + `
  %next:i32 = add %i, 1:i32
  %more:bool = slt %next, %n
  branch %more, loop(%next), done
done:
  return`
}

func TestALoopGetsACheckAndACopyFor32Iterations(t *testing.T) {
	f := irtest.Func(t, counted("store %element, 0:i32"))
	Loops(new(pass.Runner), f)
	irtest.Expect(t, f, `
func f0
entry(%a:ptr, %from:i32, %n:i32):
  jump check(%from)
check(%first:i32):
  %long:i64 = sconvert %first
  %bytes:i64 = mul %long, 4:i64
  %start:ptr = ptradd %a, %bytes
  %firstNext:i32 = add %first, 1:i32
  %counterFits:bool = sle %firstNext, 2147483616:i32   ; INT_MAX - 31
  %lastNext:i32 = add %first, 32:i32
  %firstStays:bool = slt %firstNext, %n
  %ok1:bool = and %counterFits, %firstStays
  %lastStays:bool = slt %lastNext, %n
  %ok2:bool = and %ok1, %lastStays
  %indexFits:bool = sle %first, 2147483616:i32
  %ok:bool = and %ok2, %indexFits
  branch %ok, strip, original(%first, 0:i64)

strip:
  %line0:ptr = ptradd %start, 2048:i64                 ; 32 elements take two cache lines
  prefetch %line0
  %line1:ptr = ptradd %start, 2112:i64
  prefetch %line1
  jump copy(0:i64)
copy(%k:i64):
  %short:i32 = uconvert %k
  %offset:i64 = mul %k, 4:i64
  %p:ptr = ptradd %start, %offset
  store %p, 0:i32
  %copyNext:i32 = add %firstNext, %short
  %k1:i64 = add %k, 1:i64
  %copyMore:bool = ne %k1, 32:i64
  branch %copyMore, copy(%k1), check(%copyNext)

original(%i:i32, %count:i64):
  %iLong:i64 = sconvert %i
  %iBytes:i64 = mul %iLong, 4:i64
  %element:ptr = ptradd %a, %iBytes
  store %element, 0:i32
  %next:i32 = add %i, 1:i32
  %more:bool = slt %next, %n
  branch %more, latch, done
latch:
  %count1:i64 = add %count, 1:i64
  %sameStrip:bool = ne %count1, 32:i64
  branch %sameStrip, original(%next, %count1), check(%next)
done:
  return`)
}

func TestLoopsThatWouldNotGainAreLeftAlone(t *testing.T) {
	for name, text := range map[string]string{
		"no access":         counted(""),
		"a volatile access": counted("store[volatile] %element, 0:i32"),
		"an atomic":         counted("store %element, 0:i32\n%old:i32 = atomic_rmw[add] %a, 1:i32"),
		"a long stride":     strings.Replace(counted("store %element, 0:i32"), "4:i64", "68:i64", 1),
		"an unknown bound":  strings.Replace(counted("%bound:i32 = load %element"), "%next, %n", "%next, %bound", 1),
		"a long body":       counted(strings.Repeat("store %element, 0:i32\n", maxSize)),
	} {
		t.Run(name, func(t *testing.T) {
			f := irtest.Func(t, text)
			Loops(new(pass.Runner), f)
			irtest.Expect(t, f, text)
		})
	}
}

// A collapsed loop divides its counter. The strip does so once, and by a divisor that can't be zero.
func TestADivisionOfTheCounterLeavesTheCopy(t *testing.T) {
	f := irtest.Func(t, counted("%row:i32 = udiv %i, %from\nstore %element, %row"))
	Loops(new(pass.Runner), f)
	divisions := irtest.Find(f, ir.UDiv)
	if len(divisions) != 2 || divisions[0].Args[1].Op != ir.Select || divisions[1].Args[1].Op != ir.Param {
		t.Errorf("want a safe division in the check, and the original one:\n%v", f)
	}
}

func TestAStreamIsSteadyOnlyIfItsLoopStoresNothing(t *testing.T) {
	for store, want := range map[string]bool{"": true, "store %a, %x": false} {
		m, names := irtest.Named(t, counted("%x:i32 = load %element\n"+store))
		s, found := Streams(m.Funcs[0])[names.Values["x"]]
		if !found || s.Steady != want || len(s.Extensions) != 1 || s.Extensions[0] != (Extension{names.Values["long"], 1}) {
			t.Errorf("with %q: got %+v", store, s)
		}
	}
}
