package inline

import (
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func everything(*ir.Func) bool { return true }

func TestEachReturnBecomesAJumpToTheRestOfTheCaller(t *testing.T) {
	f := irtest.Func(t, `
func f0 -> (i32, i32)
  slot own size=4 align=4
entry(%c:bool):
  branch %c, yes, no
yes:
  store &own, 0:i32
  return 1:i32, 2:i32
no:
  return 3:i32, 4:i32

func f1 -> (i32)
entry(%c:bool):
  %call:(i32, i32) = call[f0] %c
  %a:i32 = result[0] %call
  %b:i32 = result[1] %call
  %d:i32 = sub %b, %a
  return %d`)
	Calls(f, 100, everything)
	irtest.Expect(t, f, `
func f1 -> (i32)
  slot own size=4 align=4
entry(%c:bool):
  jump callee(%c)
callee(%k:bool):
  branch %k, yes, no
yes:
  store &own, 0:i32
  jump rest(1:i32, 2:i32)
no:
  jump rest(3:i32, 4:i32)
rest(%a:i32, %b:i32):
  %d:i32 = sub %b, %a
  return %d`)
}

func TestLibraryCodeTakesTheLineOfItsCall(t *testing.T) {
	for position, want := range map[string]string{`system "cmath":9`: "user.c", `"other.c":9`: "other.c"} {
		f := irtest.Func(t, "func f0\nb0:\nfence at "+position+"\nreturn\nfunc f1\nb0:\ncall[f0] at \"user.c\":3\nreturn")
		Calls(f, 100, everything)
		if got := irtest.Find(f, ir.Fence)[0].Pos.File; got != want {
			t.Errorf("code at %s is now in %s; want %s", position, got, want)
		}
	}
}

func TestARecursionStopsAtTheLimit(t *testing.T) {
	const recursion = "func f0\nb0:\nfence\ncall[f0]\nreturn\nfunc f1\nb0:\ncall[f0]\nreturn"
	f := irtest.Func(t, recursion)
	finished := Calls(f, 50, everything)
	testenv.Check(t, f.Verify())
	if finished || f.Size() > 50 || len(irtest.Find(f, ir.Fence)) < 2 {
		t.Errorf("finished is %v, for:\n%v", finished, f)
	}

	f = irtest.Func(t, recursion)
	Calls(f, 50, func(*ir.Func) bool { return false })
	irtest.Expect(t, f, recursion)
}
