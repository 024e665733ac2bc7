// Package irtest lets the compiler's tests be written in the IR's text.
//
// It reads what package ir prints, and is more lenient: values, blocks and slots may have
// any names, a semicolon starts a comment, and the module line may be left out.
//
//	f := irtest.Func(t, `
//	func f0 -> (i32)
//	entry(%x:i32):
//	  %same:i32 = add %x, 0:i32
//	  return %same`)
//	opt.Simplify(new(pass.Runner), f)
//	irtest.Expect(t, f, `
//	func f0 -> (i32)
//	entry(%x:i32):
//	  return %x`)
package irtest

import (
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Module parses and verifies a module.
func Module(t testing.TB, text string) *ir.Module {
	t.Helper()
	m, _ := Named(t, text)
	return m
}

// Names has what the last function of a text calls its values, without the %, and its blocks.
type Names struct {
	Values map[string]*ir.Value
	Blocks map[string]*ir.Block
}

// Named is Module for a test that needs to point at values or blocks.
func Named(t testing.TB, text string) (*ir.Module, Names) {
	t.Helper()
	m, names, err := parse(text)
	if err == nil {
		err = m.Verify()
	}
	if err != nil {
		t.Fatalf("the test's own IR: %v", err)
	}
	return m, names
}

// Func parses and verifies a module, and returns its last function.
func Func(t testing.TB, text string) *ir.Func {
	t.Helper()
	m := Module(t, text)
	return m.Funcs[len(m.Funcs)-1]
}

// Expect checks that f is valid, and is the last function of a text but for names and the order of blocks.
func Expect(t testing.TB, f *ir.Func, text string) {
	t.Helper()
	if err := f.Verify(); err != nil {
		t.Fatalf("%v\n%v", err, f)
	}
	want := Func(t, text)
	want.Order()
	got := *f
	got.Order()
	if got.String() != want.String() {
		t.Errorf("got:\n%v\nwant:\n%v", &got, want)
	}
}

// Find returns f's instructions that have an operation.
func Find(f *ir.Func, op ir.Op) []*ir.Value {
	return slices.DeleteFunc(slices.Collect(f.Values), func(v *ir.Value) bool { return v.Op != op })
}
