// Package ir is the compiler's intermediate representation, with its printer and its verifier.
//
// It is in SSA form, and blocks take parameters in place of phi instructions. This function
// adds up the integers below its argument:
//
//	func f0 -> (i32)
//	b0(%0:i32):
//	  jump b1(0:i32, 0:i32)
//	b1(%1:i32, %2:i32):
//	  %3:i32 = add %2, %1
//	  %4:i32 = add %1, 1:i32
//	  %5:bool = ult %4, %0
//	  branch %5, b1(%4, %3), b2
//	b2:
//	  return %3
//
// A function describes one work-item, and all its values are scalars. Lowering takes SPIR-V's
// vectors and structures apart, and pointers have no pointee type, so no pass has to reason
// about aggregates. The only vectors are those that a vectorizer makes, with a lane for each
// work-item of a batch.
//
// A batch is the work-items that one call of a kernel's function runs: a SIMD batch of
// Func.Lanes neighbours if the function is vectorized, and otherwise a single work-item.
package ir

import "slices"

// Module is a whole program.
type Module struct {
	Kernels []*Kernel // in the order of the SPIR-V's interface, then any fallbacks
	Exports []*Global // in the order of the SPIR-V's interface, then a library's other variables
	Funcs   []*Func
	Globals []*Global
	// LocalSize is the work-group memory that variables take. Memory for a
	// kernel's arguments follows it.
	LocalSize uint64
	// ZeroLocal is set if those variables start each work-group as zeros.
	ZeroLocal bool
	// Structors are the constructors and destructors.
	Structors []*Func

	// Checked is set from the start for a module that is to get run-time checks.
	Checked bool
	// Checks describes those checks to the driver, once they have been added.
	Checks []byte
	// Locals are the work-group variables.
	Locals []*Global
}

// RedZone is the number of unused bytes after each variable, where checks catch an overrun.
func (m *Module) RedZone() uint64 {
	if m.Checked {
		return 64
	}
	return 0
}

// EntryPoints returns the kernels, less the fallbacks.
func (m *Module) EntryPoints() []*Kernel {
	for _, k := range m.Kernels {
		if k.Fallback != 0 {
			return m.Kernels[:k.Fallback]
		}
	}
	return m.Kernels
}

// ReserveLocal adds a work-group variable, and returns its address. align is a power of two.
func (m *Module) ReserveLocal(size, align uint64) *Value {
	g := &Global{Size: size, Align: align, Offset: (m.LocalSize + align - 1) &^ (align - 1)}
	m.LocalSize = g.Offset + size + m.RedZone()
	m.Locals = append(m.Locals, g)
	return &Value{Op: LocalAddr, Type: Ptr, Imm: g.Offset, Global: g}
}

// Kernel is an entry point.
type Kernel struct {
	Name string
	Func *Func
	Args []Arg // one for each of Func's parameters, except those that the Schedule adds
	// FrameSize is the number of bytes that each batch keeps across barriers.
	FrameSize uint64
	Schedule  Schedule
	// Fuse is set if the kernel can't tell neighbouring groups along x apart. The driver
	// may then run several of them as one row of up to so many work-items.
	Fuse uint64
	// Transposed is set if x and y are exchanged in Func, and so must be in the launch.
	Transposed bool
	// Flat is set if Func takes a group for one long row, and so must the launch.
	Flat bool
	// Reshapable is set if Func's batches stay within a row of the group, and the kernel could be built apart from its module for narrow rows.
	Reshapable bool
	// TakesAnyID is set if a vectorized Func doesn't rely on the back end's usual bound on ids.
	TakesAnyID bool
	// Fallback is set if a batch is a sub-group, and lies within a row. It is the number of a Flat
	// kernel of the module, which runs the launches that don't allow that. Such kernels come last.
	Fallback uint64
	// SubgroupSize is the size that the kernel requires, or else the target's.
	SubgroupSize uint64
	// GroupSize is the size that the kernel requires, or zeros.
	GroupSize [3]uint64
	// Once is set for the kernels that run the Structors, and Constructs for the first of the two.
	Once, Constructs bool
	// Refusal is the reason, if there is one, for which the device can't run the kernel.
	Refusal error
}

// Schedule says how a kernel's function is to be called.
type Schedule uint8

// The schedules. A kernel has the first until its barriers have been removed.
const (
	// EachBatch calls the function once for each batch.
	EachBatch Schedule = iota
	// InRounds calls it for each batch, again and again until all have passed their last barrier.
	// It takes two more parameters: the point to resume at, and the address of the batch's frame.
	InRounds
	// InSubgroups is the same for a function that is not vectorized, and has barriers for sub-groups too.
	InSubgroups
	// WholeGroup calls it once. It takes one more parameter, the address of the group's frames.
	WholeGroup
)

var schedules = [...]struct {
	name        string
	extraParams int
}{EachBatch: {"each_batch", 0}, InRounds: {"in_rounds", 2}, InSubgroups: {"in_subgroups", 2}, WholeGroup: {"whole_group", 1}}

func (s Schedule) String() string { return schedules[s].name }

// Arg says where in the launch's argument block a parameter comes from.
type Arg struct {
	Kind   ArgKind
	Offset uint64
}

// ArgKind is the way in which an argument is passed.
type ArgKind uint8

// The ways.
const (
	ArgValue   ArgKind = iota // the bytes at the offset
	ArgAddress                // the address of those bytes
	ArgLocal                  // the bytes are an offset into work-group memory
)

func (k ArgKind) String() string {
	return [...]string{ArgValue: "value", ArgAddress: "address", ArgLocal: "local"}[k]
}

// Global is a variable in device memory. Bytes outside its chunks are zero.
type Global struct {
	ID          int
	Name        string // for messages only
	Size, Align uint64
	Offset      uint64  // of a work-group variable
	Constant    bool    // kernels may not write it
	ReadOnly    bool    // nor may the host
	Chunks      []Chunk // by rising offset
	Extern      string  // if it lies outside the binary, the symbol that is bound to it after loading
}

// Chunk is part of an initial value: bytes, or else one address.
type Chunk struct {
	Offset  uint64
	Bytes   []byte
	Address *Value
}

// Func is a function. Its parameters are those of its first block, which has
// no predecessors.
type Func struct {
	ID       int
	Name     string // for messages only
	Results  []Type
	Blocks   []*Block
	Slots    []*Slot
	Supplied bool   // its body is the device's own, for a function that the image imports
	Lanes    uint64 // of its vectors; zero if it is not vectorized
	// KeepsLoads is set until run-time checks have been added, as an unused load can be a bug too.
	KeepsLoads bool
}

// Params returns the function's parameters.
func (f *Func) Params() []*Value { return f.Blocks[0].Params }

// ParamsOf returns those of a kernel's parameters that are passed in one way.
func (f *Func) ParamsOf(args []Arg, kind ArgKind) map[*Value]bool {
	params := map[*Value]bool{}
	for i, arg := range args {
		if arg.Kind == kind {
			params[f.Params()[i]] = true
		}
	}
	return params
}

// NewBlock adds an empty block.
func (f *Func) NewBlock() *Block {
	b := &Block{}
	f.Blocks = append(f.Blocks, b)
	return b
}

// NewSlot reserves private memory and returns its address.
func (f *Func) NewSlot(size, align uint64) *Value {
	s := &Slot{Size: size, Align: align}
	f.Slots = append(f.Slots, s)
	return &Value{Op: SlotAddr, Type: Ptr, Slot: s}
}

// Slot is a stack slot: private memory that lasts for one call of a function.
type Slot struct {
	Name        string // for messages only
	Size, Align uint64
	Shared      bool // it is a variable of an OpenMP team, and not of one of its threads
}

// Block is a basic block.
type Block struct {
	Params []*Value
	Values []*Value
	Exit   Exit
}

// AddParam adds a parameter to the block.
func (b *Block) AddParam(t Type) *Value {
	v := &Value{Op: Param, Type: t}
	b.Params = append(b.Params, v)
	return v
}

// Exit is a block's terminator.
type Exit struct {
	Kind  ExitKind
	Args  []*Value
	Edges []Edge
	Cases []uint64
	Text  string
	// Likely says that a Branch nearly always takes its first edge.
	Likely bool
	Pos    *Pos
}

// ExitKind is the kind of an Exit.
type ExitKind uint8

// The kinds of exit.
const (
	Return ExitKind = iota // with Args
	Jump                   // to Edges[0]
	Branch                 // to Edges[0] if Args[0], else to Edges[1]
	Switch                 // to Edges[i+1] if Args[0] is Cases[i], else to Edges[0]
	Trap                   // fail the launch; Text is a C format for Args
)

// Edge is a transfer of control, with arguments for the target's parameters.
type Edge struct {
	To   *Block
	Args []*Value
}

// JumpTo returns an unconditional exit.
func JumpTo(to *Block, args ...*Value) Exit { return Exit{Kind: Jump, Edges: []Edge{{to, args}}} }

// BranchTo returns a conditional exit to blocks that take no arguments.
func BranchTo(condition *Value, yes, no *Block) Exit {
	return Exit{Kind: Branch, Args: []*Value{condition}, Edges: []Edge{{To: yes}, {To: no}}}
}

// Value is an instruction and its result, a parameter or a constant.
type Value struct {
	Op       Op
	Type     Type
	Volatile bool
	Unshared bool // an access to work-group memory that needs no lock and no check
	Uncached bool // a store of a whole vector, at a multiple of its registers' size, that should bypass the caches
	Args     []*Value
	Imm      uint64
	Name     string // of a library function or an atomic operation; never the user's text
	Pattern  Pattern
	Results  []Type // of a call
	Global   *Global
	Func     *Func
	Slot     *Slot
	Pos      *Pos
}

// IsPlainTable reports whether a copy of g would always hold the same bytes as g.
func (g *Global) IsPlainTable() bool {
	return g.ReadOnly && g.Extern == "" && !slices.ContainsFunc(g.Chunks, func(c Chunk) bool { return c.Address != nil })
}
