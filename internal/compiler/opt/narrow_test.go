package opt

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

const stridingLoop = `
func f0
entry(%id:i64, %size:i64, %n:i32, %p:ptr):
  jump loop(%id)
loop(%wide:i64):
  %i:i32 = uconvert %wide
  store %p, STORED
  %extended:i64 = sconvert %i
  %sum:i64 = add %size, %extended
  %next:i32 = uconvert %sum
  %again:bool = slt %next, %n
  branch %again, loop(%sum), done
done:
  return`

func TestACounterThatIsOnlyTruncatedHas32Bits(t *testing.T) {
	f := irtest.Func(t, strings.Replace(stridingLoop, "STORED", "%i", 1))
	Func(new(pass.Runner), f)
	irtest.Expect(t, f, `
func f0
entry(%id:i64, %size:i64, %n:i32, %p:ptr):
  %first:i32 = uconvert %id
  jump loop(%first)
loop(%i:i32):
  store %p, %i
  %step:i32 = uconvert %size
  %next:i32 = add %step, %i
  %again:bool = slt %next, %n
  branch %again, loop(%next), done
done:
  return`)
}

func TestACounterThatIsUsedWholeKeepsItsWidth(t *testing.T) {
	f := irtest.Func(t, strings.Replace(stridingLoop, "STORED", "%wide", 1))
	if new(pass.Runner).Run(narrowing, f) {
		t.Errorf("got:\n%v", f)
	}
}

func TestArithmeticThatIsOnlyTruncatedHas32Bits(t *testing.T) {
	expectExamples(t, narrowing, []example{
		{"a product", "%w:i64 = mul %i, %i\n%n:i32 = uconvert %w\nstore %p, %n\nreturn",
			"%w:i64 = mul %i, %i\n%a:i32 = uconvert %i\n%b:i32 = uconvert %i\n%n:i32 = mul %a, %b\nstore %p, %n\nreturn"},
		{"one that is used whole too", "%w:i64 = mul %i, %i\n%n:i32 = uconvert %w\nstore %p, %n\nstore %p, %w\nreturn", ""},
	})
}
