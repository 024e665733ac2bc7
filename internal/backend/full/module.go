package full

import (
	"errors"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Source is a module to build, with the modules that it imports from.
//
// A module is first built by itself. If that leaves imports unresolved, or a later link gives it
// other definitions, the core builds it again with Others. A back end compiles the others' functions
// into the module. Their variables stay where their own Module has them, so that all who import
// from a library share its state. Module.Bind supplies those Modules.
type Source struct {
	Unit // number 0
	// Native says that Code is a Built.Native from an earlier build, or bytes that claim to be.
	Native bool
	// Options are the client's build options. Most are meant for Intel's GPU compiler; ignore those that you don't know.
	Options string
	// Others are the modules that it imports from, and those that they import from. They are numbered from 1.
	Others []Unit
	// NativeOnly asks for Built.Native even if imports are unresolved, and for no Module.
	NativeOnly bool
}

// Unit is one module of a link.
type Unit struct {
	// Code is SPIR-V, whose specialisation constants are already set.
	Code []byte
	// Interface describes Code. It is set only in Source.Others.
	Interface *spirv.Interface
	// Library says that it was built with -library-compilation. Its exported functions may then be
	// called from other modules, so all that they use must be kept, even variables that it doesn't export.
	Library bool
	// Exporters gives, for each import that a unit supplies, the number of that unit.
	Exporters map[string]int
}

// Built is the outcome of a build.
type Built struct {
	// SPIRV is the source's code or, for a native binary, the SPIR-V that it was built from.
	SPIRV []byte
	// Interface describes SPIRV. A Module numbers its kernels and variables as this does.
	Interface *spirv.Interface
	// Unresolved names the imports that are needed, and that neither a unit nor the device supplies.
	// If there are any, the fields below are empty.
	Unresolved []string

	// Native is what zeModuleGetNativeBinary returns.
	Native []byte
	Log    string
	Module Module
}

// Build's error matches one of these if the module itself is not to blame.
var (
	ErrNoCompiler = errors.New("the device's compiler is not installed")
	ErrLoad       = errors.New("the module was built, but could not be loaded")
)

// Module is loaded code, with variables of its own.
type Module interface {
	// Bind gives the Module of each unit of the Source, starting with this one. It is called once,
	// before Kernel and Variable. If imports form a cycle, the others may not have been bound yet.
	// The core closes none of them while this one can still run.
	Bind(units []Module) error
	// Kernel returns the kernel at an index of Interface.Kernels. It lives as long as the module.
	// Its Info has no zero that stands for a default. If the device can't run it, the error matches errors.ErrUnsupported.
	Kernel(index int) (backend.Kernel, error)
	// Variable returns the address of the variable at an index of Interface.Variables.
	Variable(index int) uintptr
	// Close is called when none of its kernels is running, and with no lock held.
	Close() error
}

// Launch is one run of a kernel.
type Launch struct {
	Kernel backend.Kernel
	// No element of Groups or GroupSize is zero.
	Groups, GroupSize, GlobalOffset [3]uint32
	// Args holds the arguments where ArgOffsets says. For a pointer to work-group memory it holds the size, as a uint64.
	Args []byte
	// Output takes what the kernel prints. If it is nil, or if the device's
	// own runtime does the printing, the text goes to standard output.
	Output Output
}

// Output holds a launch's text back, as a GPU's printf buffer does.
type Output interface {
	Hold(text []byte)
	// Flush prints what is held. It is for a kernel that is about to write to a stream itself.
	Flush()
}

// ArgOffsets lays out Launch.Args. It returns each parameter's offset, and after them the total size.
func ArgOffsets(params []spirv.Param) []uint64 {
	offsets := make([]uint64, len(params)+1)
	for i, p := range params {
		offsets[i+1] = spirv.AlignUp(offsets[i]+p.Type.Size, 8)
	}
	return offsets
}
