// Package legalize rewrites a program into the small part of SPIR-V that every OpenCL compiler takes.
//
// C++ on a device needs much that OpenCL lacks, or that each runtime has in a way of its own. The
// result has none of it. It is one module whose kernels use only their parameters:
//
//	what the program has       what it becomes                          file
//	imports from libraries     copies of the libraries' functions       link.go
//	program-scope variables    offsets in a buffer for each module      segment.go, addresses.go
//	function pointers          a switch over direct calls               indirect.go
//	recursion                  a loop with a stack in private memory    recursion.go
//	printf                     records in a buffer that the host reads  printf.go
//	abort, assert, exit        a message in that buffer, and a return   failure.go
//	malloc and free            an allocator in a buffer                 runtime.cl
//	divisions, wide products   plain arithmetic                         arithmetic.go
//	mistyped pointers          casts                                    casts.go
//
// The buffers are extra parameters of the kernels that need them (parameters.go). So the code holds
// no address, and a runtime's own cache of binaries works. What can't be rewritten is refused with the
// reason (check.go, features.go), because a runtime may abort the process on SPIR-V that it doesn't expect.
package legalize

import (
	"fmt"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
)

// Unit is one module of a program. The first is the one whose kernels are wanted, and the rest are its libraries.
type Unit struct {
	Code []byte
	// Exporters gives, for each import that a unit supplies, the index of that unit.
	Exporters map[string]int
}

// Target is what the device takes.
type Target struct {
	Minor int // it takes SPIR-V up to version 1.Minor
	// Has reports whether it has a capability, other than those that every device with a full profile has.
	Has func(spirv.Capability) bool
	// MaxBufferSize bounds the size of a module's variables.
	MaxBufferSize uint64
}

// Program is the outcome.
type Program struct {
	// Unresolved names the imports that are needed, and that nothing supplies. If there are any, the rest is empty.
	Unresolved []string

	Code    []byte   // nil if there are no kernels
	Kernels []Kernel // in the order of the first unit's spirv.Interface
	Segment Segment  // of the first unit
}

// Kernel is an entry point of Program.Code.
type Kernel struct {
	Name string
	// Buffers are the pointers that it takes after its own parameters.
	Buffers []Buffer
}

// Buffer names memory that the host must supply. A value from zero up is the Segment of the unit at that index.
type Buffer int

// The buffers that are not segments. runtime.cl has their layouts.
const (
	Report Buffer = -1 // takes a launch's output and its failure
	Heap   Buffer = -2
)

// program is a module on its way through the passes.
type program struct {
	*spirv.Editor
	target  Target
	kernels []spirv.ID          // the entry points
	runtime map[string]spirv.ID // the exports of runtime.cl
	strings layout              // of the runtime's messages, with which every segment starts
	places  map[spirv.ID]place  // of each function, and of each variable that is moved
	buffers map[Buffer]spirv.ID // the variable that stands for each until it becomes a parameter
}

// Rewrite links the units and legalizes them. An error that is the program's fault matches errkind.ErrInvalidBinary.
func Rewrite(units []Unit, target Target) (_ *Program, err error) {
	defer spirv.Catch(&err)
	p, first, err := link(units, target)
	if err != nil {
		return nil, err
	}
	if missing := p.unresolved(first.exports); len(missing) > 0 {
		return &Program{Unresolved: missing}, nil
	}
	out := &Program{Segment: p.initialSegment(first)}
	if len(p.kernels) == 0 {
		return out, nil
	}

	p.mergeAddressSpaces()
	p.devirtualize()
	p.keepOnly(p.runtimeRoots())
	p.hoistVariables()
	p.clearLocals()
	p.lowerArithmetic()
	p.lowerPrintf()
	p.rejoinDeadEnds()
	p.lowerUnreachable()
	p.removeRecursion()
	p.returnOnFailure()
	p.keepOnly(nil)
	p.computeAddresses()
	p.insertCasts()
	buffers := p.passBuffers()
	p.keepOnly(nil)
	p.declareFeatures()

	for i, id := range p.kernels {
		out.Kernels = append(out.Kernels, Kernel{Name: kernelName(i), Buffers: buffers[id]})
	}
	m, err := spirv.Parse(p.Bytes())
	if err != nil {
		return nil, fmt.Errorf("the rewritten module: %w", err)
	}
	out.Code, err = repair.ForDriver(m, true)
	return out, err
}
