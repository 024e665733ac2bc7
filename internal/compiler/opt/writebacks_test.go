package opt

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

func TestSettingOneComponentDoesNotStoreTheOthers(t *testing.T) {
	const text = `
func f0
entry(%p:ptr, %other:ptr):
  %q:ptr = ptradd %p, 4:i64
  %y:i32 = load %q
  store %p, 1:i32
  store %q, %y
  return`
	f := irtest.Func(t, text)
	Func(new(pass.Runner), f)
	irtest.Expect(t, f, "func f0\nentry(%p:ptr, %other:ptr):\nstore %p, 1:i32\nreturn")

	for _, between := range []string{"store %p, 1:i64", "store %other, 1:i32", "barrier"} {
		kept := strings.Replace(text, "store %p, 1:i32", between, 1)
		f := irtest.Func(t, kept)
		Func(new(pass.Runner), f)
		irtest.Expect(t, f, kept)
	}
}
