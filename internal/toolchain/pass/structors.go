package pass

import (
	"strings"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// namedEntry is a constructor or a destructor whose function is known only by name, as it has no SPIR-V id yet.
type namedEntry struct {
	structor.Entry
	name    string
	isLocal bool
}

// takeStructors removes llvm.global_ctors and llvm.global_dtors, which only some versions and targets of clang
// lower. It records their rows, and makes the functions external so that the optimiser keeps them.
// installStructors then lists the same functions in the SPIR-V, with the same priorities and order.
func (u *unit) takeStructors() {
	u.markConstruction()
	var functions []llvm.Value
	for kind, name := range []string{elfscan.Constructor: "llvm.global_ctors", elfscan.Destructor: "llvm.global_dtors"} {
		table := u.Variable(name)
		if table.IsNil() {
			continue
		}
		for _, row := range table.Initializer().Operands() {
			priority, _ := row.Operands()[0].AsInt()
			f := row.Operands()[1].AsFunction()
			if f.IsNil() || priority > structor.DefaultPriority {
				spirv.Refuse("%s has a row with no function, or with a priority over 65535", name)
			}
			isLocal := f.Linkage() == llvm.Internal || f.Linkage() == llvm.Private
			entry := structor.Entry{Kind: elfscan.Kind(kind), Priority: uint16(priority)}
			u.structors = append(u.structors, namedEntry{entry, f.Name(), isLocal})
			functions = append(functions, f)
		}
		table.Erase()
	}
	for _, f := range functions {
		switch f.Linkage() {
		case llvm.Internal, llvm.Private:
			f.SetLinkage(llvm.External)
		case llvm.LinkOnceODR:
			f.SetLinkage(llvm.WeakODR)
		}
		// C++ for OpenCL makes each constructor a kernel, for the host to launch. Make it an ordinary function.
		f.SetConvention(llvm.SPIRFunction)
	}
}

// markConstruction records when each object is constructed, in a way that survives the optimiser; see
// structor.MarkerPrefix.
//
//	__cxx_global_var_init() { construct(x); }   =>   { construct(x); volatile __constructed_x = 1; }
//	__dtor_x()              { destroy(x); }     =>   { destroy(x);   volatile __constructed_x = 0; }
//
// clang emits an object's stub while it emits the function that constructs the object. So the last initializer
// before a stub is the one for the same object.
func (u *unit) markConstruction() {
	var initializer llvm.Value
	for _, f := range u.Functions() {
		object, isStub := strings.CutPrefix(f.Name(), structor.StubPrefix)
		if strings.HasPrefix(f.Name(), structor.InitializerPrefix) {
			initializer = f
		}
		isStaticLocal := strings.HasPrefix(object, "_ZZ") // its stub is registered with atexit instead
		if !isStub || initializer.IsNil() || f.IsDeclaration() || isStaticLocal {
			continue
		}
		marker := u.AddVariable(structor.MarkerPrefix+object, u.Int(8), llvm.GlobalSpace)
		marker.SetInitializer(u.Int(8).Const(0))
		marker.SetLinkage(llvm.Internal)
		u.storeOnReturn(initializer, marker, 1)
		u.storeOnReturn(f, marker, 0)
	}
}

func (u *unit) storeOnReturn(f, marker llvm.Value, value uint64) {
	for _, in := range f.Instructions() {
		if in.Opcode() == llvm.Ret {
			u.Before(in, func(b llvm.Builder) { b.Store(b.Int(8).Const(value), marker).SetVolatile() })
		}
	}
}

// installStructors adds the entries that takeStructors recorded to the SPIR-V, in the canonical form.
func (u *unit) installStructors(e *spirv.Editor) {
	functions := functionsByName(e)
	var entries []structor.Entry
	for _, s := range u.structors {
		s.Function = functions[s.name]
		if s.Function == 0 {
			spirv.Refuse("the back end lost the %v %q", s.Kind, s.name)
		}
		if s.isLocal {
			e.SetLinkage(s.Function, s.name, spirv.Internal)
		}
		entries = append(entries, s.Entry)
	}
	structor.Install(e, entries)
}
