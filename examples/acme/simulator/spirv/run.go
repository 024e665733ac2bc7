package spirv

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
)

// Kernel is an entry point.
type Kernel struct {
	module   *Module
	function *function
}

// Memory is the device's global memory.
type Memory interface {
	// Bytes returns the bytes at an address, or nil if they are not all within one allocation.
	Bytes(address, size uint64) []byte
	// A Locker makes atomic operations exclude those of other launches.
	sync.Locker
}

// Grid is the shape of a launch.
type Grid struct{ Groups, GroupSize, Offset [3]uint64 }

// Arg is a kernel's argument.
type Arg struct {
	Value     []byte // its bytes; or nil, for a pointer to work-group memory
	LocalSize uint64 // the size of that memory
}

// Private and work-group memory have addresses that no allocation can have. So a generic pointer needs no conversion.
const (
	localBase   = 1 << 61
	privateBase = 1 << 62
)

// item is a work-item.
type item struct {
	module *Module
	memory Memory
	grid   *Grid

	group, index [3]uint64 // its group's place in the grid, and its own in the group

	registers, private []byte
	local              []byte // which its group shares

	state state
	next  int    // the step to take
	from  *label // the block that it has last left
	calls []call
}

type state int

const (
	running state = iota
	atBarrier
	done
)

// Run runs the groups one after another. It returns early if a work-item faults, or if ctx ends.
func (k *Kernel) Run(ctx context.Context, memory Memory, grid Grid, args []Arg) (err error) {
	m := k.module
	if len(args) != len(k.function.params) {
		return fmt.Errorf("it takes %d arguments, not %d", len(k.function.params), len(args))
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case fault:
			err = cause.error
		default: // such as an index that is out of a vector's range
			err = fmt.Errorf("it did something undefined: %v", cause)
		}
	}()
	values, localSize := k.placeArgs(args)
	local := make([]byte, localSize)
	var items []*item
	for index := range each(grid.GroupSize) {
		items = append(items, &item{
			module: m, memory: memory, grid: &grid, index: index,
			registers: make([]byte, m.registerSize), private: make([]byte, m.PrivateSize), local: local,
		})
	}
	for group := range each(grid.Groups) {
		for _, w := range items {
			w.start(k.function, group, values)
		}
		if err := runGroup(ctx, items); err != nil {
			return err
		}
	}
	return nil
}

// each yields the points of a box.
func each(size [3]uint64) func(yield func([3]uint64) bool) {
	return func(yield func([3]uint64) bool) {
		for i := range size[0] * size[1] * size[2] {
			if !yield([3]uint64{i % size[0], i / size[0] % size[1], i / size[0] / size[1]}) {
				return
			}
		}
	}
}

// placeArgs returns the bytes of each argument, and how much work-group memory the launch needs.
func (k *Kernel) placeArgs(args []Arg) (values [][]byte, localSize uint64) {
	const largestAlignment = 128
	localSize = k.module.LocalSize
	for _, arg := range args {
		value := arg.Value
		if value == nil {
			value = binary.LittleEndian.AppendUint64(nil, localBase+reserve(&localSize, arg.LocalSize, largestAlignment))
		}
		values = append(values, value)
	}
	return values, localSize
}

func (w *item) start(kernel *function, group [3]uint64, args [][]byte) {
	w.group = group
	w.state = running
	w.next = kernel.start
	for _, b := range w.module.builtIns {
		for lane := range b.typ.lanes {
			encode(w.at(b.address+uint64(lane)*b.typ.laneSize, b.typ.laneSize), b.value(w, lane))
		}
	}
	for i, p := range kernel.params {
		w.pass(p, args[i])
	}
}

// runGroup gives the work-items turns, so that one which spins lets the others go on.
func runGroup(ctx context.Context, items []*item) error {
	const stepsInTurn = 1000
	for ctx.Err() == nil {
		var count [done + 1]int
		for _, w := range items {
			for i := 0; i < stepsInTurn && w.state == running; i++ {
				w.next++
				w.module.code[w.next-1](w)
			}
			count[w.state]++
		}
		switch {
		case count[running] > 0:
		case count[atBarrier] == 0:
			return nil
		case count[done] > 0:
			return errors.New("some work-items wait at a barrier, and others have returned")
		default:
			for _, w := range items {
				w.state = running
			}
		}
	}
	return ctx.Err()
}

// builtIn is a built-in variable, which each work-item has in its private memory.
type builtIn struct {
	address uint64
	typ     *typ
	value   func(w *item, dimension int) uint64
}

var builtIns = map[uint32]func(w *item, d int) uint64{
	24: func(w *item, d int) uint64 { return w.grid.Groups[d] },                 // NumWorkgroups
	25: func(w *item, d int) uint64 { return w.grid.GroupSize[d] },              // WorkgroupSize
	26: func(w *item, d int) uint64 { return w.group[d] },                       // WorkgroupId
	27: func(w *item, d int) uint64 { return w.index[d] },                       // LocalInvocationId
	28: func(w *item, d int) uint64 { return w.position(d) + w.grid.Offset[d] }, // GlobalInvocationId
	29: func(w *item, _ int) uint64 { // LocalInvocationIndex
		return (w.index[2]*w.grid.GroupSize[1]+w.index[1])*w.grid.GroupSize[0] + w.index[0]
	},
	30: func(w *item, _ int) uint64 { return w.grid.dimensions() }, // WorkDim
	31: func(w *item, d int) uint64 { return w.grid.size(d) },      // GlobalSize
	32: func(w *item, d int) uint64 { return w.grid.GroupSize[d] }, // EnqueuedWorkgroupSize
	33: func(w *item, d int) uint64 { return w.grid.Offset[d] },    // GlobalOffset
	34: func(w *item, _ int) uint64 { // GlobalLinearId
		return (w.position(2)*w.grid.size(1)+w.position(1))*w.grid.size(0) + w.position(0)
	},
}

func (w *item) position(d int) uint64 { return w.group[d]*w.grid.GroupSize[d] + w.index[d] }

func (g *Grid) size(d int) uint64 { return g.Groups[d] * g.GroupSize[d] }

// dimensions leaves out the trailing ones of one work-item.
func (g *Grid) dimensions() uint64 {
	for d := 2; d > 0; d-- {
		if g.size(d) > 1 || g.Offset[d] != 0 {
			return uint64(d + 1)
		}
	}
	return 1
}
