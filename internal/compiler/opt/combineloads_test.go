package opt

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

// twoBytes is x | p[0] << 8 | p[1] << 16.
const twoBytes = `
  %a:i8 = load %p
  %q:ptr = ptradd %p, 1:i64
  %b:i8 = load %q
  %wa:i32 = uconvert %a
  %wb:i32 = uconvert %b
  %low:i32 = mul %wa, 256:i32
  %high:i32 = mul %wb, 65536:i32
  %part:i32 = or %high, %x
  %all:i32 = or %part, %low
  trap "" %all
`

func TestNeighbouringBytesBecomeOneLoad(t *testing.T) {
	f := irtest.Func(t, head+twoBytes)
	CombineLoads.Run(f)
	Simplify(new(pass.Runner), f)
	irtest.Expect(t, f, `
func f0
entry(%x:i32, %y:i32, %c:bool, %p:ptr, %i:i64):
  %both:i16 = load %p
  %wide:i32 = uconvert %both
  %shifted:i32 = mul %wide, 256:i32
  %all:i32 = or %x, %shifted
  trap "" %all
`)
}

func TestOtherLoadsStayApart(t *testing.T) {
	with := func(name, old, changed string) example {
		return example{name: name, before: strings.Replace(twoBytes, old, changed, 1)}
	}
	expectExamples(t, CombineLoads, []example{
		with("a gap in memory", "%p, 1:i64", "%p, 2:i64"),
		with("a gap in the word", "65536", "131072"),
		with("the other byte order", "65536", "1"),
		with("a signed byte", "uconvert %a", "sconvert %a"),
		with("a volatile byte", "load %q", "load[volatile] %q"),
		with("a store between them", "%b:i8", "store %q, 0:i8\n%b:i8"),
		with("a store before the word is whole", "%wa:i32", "store %q, 0:i8\n%wa:i32"),
	})
}
