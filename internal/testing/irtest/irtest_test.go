package irtest

import (
	"strings"
	"testing"
)

func TestAMistakeInTheTextIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"b0:":                                "b0:: it is outside a function",
		"func f0\nreturn":                    "return: it is outside a block",
		"func f0 wide":                       "wide is no attribute of this line",
		"func f0\nb0:\n%x:i33 = add":         "i33 is no ir.Type",
		"func f0\nb0:\n%x:i32 = plus":        "plus is no ir.Op",
		"func f0\nb0:\nreturn 1":             "the line ends too soon",
		"func f0\nb0:\nreturn one:i32":       "one is not a number",
		"func f0\nb0:\nreturn at \"a\":1 up": "up is left over",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %q", text, err, want)
		}
	}
}

// recorder notes a failure instead of failing the test.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestExpectIgnoresNamesAndNothingElse(t *testing.T) {
	f := Func(t, "func f0 -> (i32)\nb0(%a:i32, %b:i32):\nreturn %a")
	for text, same := range map[string]bool{
		"func f0 -> (i32) ; a comment\nentry(%b:i32, %a:i32):\nreturn %b": true,
		"func f0 -> (i32)\nb0(%a:i32, %b:i32):\nreturn %b":                false,
	} {
		r := &recorder{TB: t}
		Expect(r, f, text)
		if r.failed == same {
			t.Errorf("%q: failed is %v", text, r.failed)
		}
	}
}
