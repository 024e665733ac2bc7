// Package pass runs the compiler's passes, so that the IR can be checked and looked at between them.
//
// A pass is a row of a table:
//
//	var deadCode = pass.Pass{Name: "dead-code", Does: "removes what has no effect", Run: removeDeadCode}
//
//	changed := runner.Run(deadCode, f)
//
// In a test binary, a Runner verifies the IR after every pass. So each test that builds a
// kernel, in whichever package, also checks that no pass has broken the IR's rules.
package pass

import (
	"fmt"
	"io"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Pass transforms one function.
type Pass struct {
	Name string
	Does string // one line, for dumps
	Run  func(f *ir.Func) (changed bool)
}

// Runner runs passes. Its zero value is ready to use.
type Runner struct {
	// Trace, if set, gets the text of a function each time that a pass changes it.
	// The IR is then verified outside tests too.
	Trace io.Writer
}

// Run runs a pass on f, and reports whether f changed.
func (r *Runner) Run(p Pass, f *ir.Func) bool {
	changed := p.Run(f)
	if changed {
		r.trace(p.Name, p.Does, f)
	}
	r.verify(p.Name, f)
	return changed
}

// Did traces and verifies f after a step that is not run as a Pass, such as one that makes a new function.
func (r *Runner) Did(name, does string, f *ir.Func) {
	r.trace(name, does, f)
	r.verify(name, f)
}

// VerifyModule checks a whole module after the named pass.
func (r *Runner) VerifyModule(name string, m *ir.Module) {
	if !r.verifies() {
		return
	}
	if err := m.Verify(); err != nil {
		panic(fmt.Sprintf("the IR is broken after %s: %v", name, err))
	}
}

func (r *Runner) verifies() bool { return r.Trace != nil || testing.Testing() }

// verify panics, as broken IR is a bug in the compiler and not a fault of the image.
func (r *Runner) verify(name string, f *ir.Func) {
	if !r.verifies() {
		return
	}
	if err := f.Verify(); err != nil {
		panic(fmt.Sprintf("the IR is broken after %s: %v\n%v", name, err, f))
	}
}

func (r *Runner) trace(name, does string, f *ir.Func) {
	if r.Trace != nil {
		_, _ = fmt.Fprintf(r.Trace, "; after %s, which %s\n%v\n", name, does, f) // the writer's owner sees its errors
	}
}
