package lower

// What can't be translated fails only the kernels that reach it. A module often holds kernels that
// a program never creates, such as those that a SYCL program has for other devices.
//
// A first attempt translates all that it can, and notes each kernel, function and variable that it can't.
// If there is any, a second attempt leaves out the kernels that reach one. So those take no
// work-group memory from the others, and their imports need no library.

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// failure is a refusal, with the place where it came.
type failure struct {
	reason  error
	isLimit bool // of the device, and not a fault of the image
}

// failures has those of one attempt.
type failures struct {
	kernels map[int]*failure // in their signatures
	funcs   map[*ir.Func]*failure
	globals map[*ir.Global]*failure
}

// try runs one step of the translation, and returns nil if it succeeds.
func (m *module) try(step func()) (failed *failure) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			failed = &failure{errors.New(m.where() + r.text(m.target.Name)), r.isLimit()}
		default:
			panic(r)
		}
	}()
	step()
	return nil
}

// translateBody gives a function that can't be translated a body that fails the launch.
// That runs only if a kernel gets the function's address from another kernel or from the host.
func (m *module) translateBody(out *ir.Func, body func()) {
	failed := m.try(body)
	if failed == nil {
		return
	}
	m.failures.funcs[out] = failed
	reason := m.newText(failed.reason.Error())
	out.Slots = nil
	out.Blocks = []*ir.Block{{Params: out.Params(), Exit: ir.Exit{Kind: ir.Trap, Text: "%s", Args: one(reason)}}}
}

func (m *module) newText(text string) *ir.Value {
	g := &ir.Global{ID: len(m.out.Globals), Size: uint64(len(text)) + 1, Align: 1, Constant: true, ReadOnly: true, Chunks: []ir.Chunk{{Bytes: []byte(text)}}}
	m.out.Globals = append(m.out.Globals, g)
	return &ir.Value{Op: ir.GlobalAddr, Type: ir.Ptr, Global: g}
}

// reachedBy returns a failure that a function can reach through calls and addresses, or nil.
func (fs *failures) reachedBy(root *ir.Func) *failure {
	type node struct {
		f *ir.Func
		g *ir.Global
	}
	work := []node{{f: root}}
	seen := map[node]bool{{}: true, work[0]: true}
	reach := func(v **ir.Value) {
		if *v == nil {
			return
		}
		if next := (node{(*v).Func, (*v).Global}); !seen[next] {
			seen[next] = true
			work = append(work, next)
		}
	}
	for i := 0; i < len(work); i++ {
		switch n := work[i]; {
		case fs.funcs[n.f] != nil:
			return fs.funcs[n.f]
		case fs.globals[n.g] != nil:
			return fs.globals[n.g]
		case n.g != nil:
			for i := range n.g.Chunks {
				reach(&n.g.Chunks[i].Address)
			}
		default:
			for _, b := range n.f.Blocks {
				b.Operands(reach)
				for i := range b.Values {
					reach(&b.Values[i])
				}
			}
		}
	}
	return nil
}

// refusedKernels returns the kernels, by index, that an attempt has found the device can't run.
func (p *program) refusedKernels() map[int]*failure {
	refused := p.failures.kernels
	if len(p.failures.funcs)+len(p.failures.globals) == 0 {
		return refused
	}
	for i, k := range p.out.Kernels {
		if failed := p.failures.reachedBy(k.Func); failed != nil {
			refused[i] = failed
		}
	}
	return refused
}

// failedVariable returns the reason for a variable that has no initial value, or nil.
func (p *program) failedVariable() error {
	if i := slices.IndexFunc(p.out.Globals, func(g *ir.Global) bool { return p.failures.globals[g] != nil }); i >= 0 {
		return p.failures.globals[p.out.Globals[i]].reason
	}
	return nil
}

// onlyMalformed returns the first reason if no kernel is left, and the image itself is to blame for each.
func onlyMalformed(refused map[int]*failure, kernels int) error {
	for i := range kernels {
		if refused[i] == nil || refused[i].isLimit {
			return nil
		}
	}
	if kernels == 0 {
		return nil
	}
	return refused[0].reason
}

// builtInImport matches the names that compilers give to a device's own operations. Unlike other
// imports, the device is expected to supply them, so their absence is no reason to wait for a link.
var builtInImport = regexp.MustCompile(`^(llvm\.|(_Z\d+)?(__spirv_|__builtin_IB_|__esimd_|intel_)|__(\w+_)?(read|write)_pipe|__get_pipe_|__enqueue_kernel|__get_kernel_)`)

// refuseAbsentBuiltIn comes when an import has been given its body.
func (m *module) refuseAbsentBuiltIn(id spirv.ID) {
	if name := m.src.Name(id); m.isUnresolved[name] && builtInImport.MatchString(name) {
		m.unresolved = slices.DeleteFunc(m.unresolved, func(other string) bool { return other == name })
		delete(m.isUnresolved, name)
		refuse("this built-in function is not supported by {device}")
	}
}

// refusal is the panic that carries an error out of the translation, so that each of its
// hundreds of steps reads as the expression that it builds.
type refusal struct {
	format string
	args   []any
}

// refuse ends the translation of a function. In the format, {device} stands for the target's
// name. A reason that names the device is one of its limits, and any other is a fault of the image.
func refuse(format string, args ...any) { panic(refusal{format, args}) }

func (r refusal) isLimit() bool { return strings.Contains(r.format, "{device}") }

func (r refusal) text(device string) string {
	return fmt.Sprintf(strings.ReplaceAll(r.format, "{device}", device), r.args...)
}
