package stripmine

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

func TestOnlyATestForANaNIsSplitOff(t *testing.T) {
	const maximum = `
func f0 -> (f32)
entry(%x:f32, %y:f32):
  %less:bool = flt %x, %y
  %nan:bool = fne %x, %x
  %either:bool = or %less, %nan
  %r:f32 = select %either, %y, %x
  return %r
`
	f := irtest.Func(t, maximum)
	splitNaNTests(f)
	irtest.Expect(t, f, strings.Replace(maximum, "%r:f32 = select %either, %y, %x", "%m:f32 = select %less, %y, %x\n%r:f32 = select %nan, %y, %m", 1))
	if splitNaNTests(irtest.Func(t, strings.Replace(maximum, "fne %x, %x", "fne %x, %y", 1))) {
		t.Error("a comparison of two values was taken for a test for a NaN")
	}
}
