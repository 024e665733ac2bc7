package device

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Kernel is an entry point of a module.
type Kernel struct {
	name       string
	module     *Module
	handle     ze.Kernel
	properties ze.KernelProperties
	params     []image.Param // nil if the image doesn't describe them
	prints     bool          // it may call printf, and its driver buffers the output until a wait
	revoked    atomic.Bool   // it can no longer be launched

	// The driver's kernel object holds the arguments, group size and indirect-access flags
	// of the next launch. These fields mirror them, so that a launch sends only what has changed.
	mu        sync.Mutex
	launch    ze.Launch
	groupSize [3]uint32
	indirect  spec.KernelIndirectAccessFlags
	sent      []sentArg
}

// Kernel returns the kernel of that name: the same one on every call.
// The error for a kernel that the device can't run holds a *BuildError; the module's other kernels still work.
func (m *Module) Kernel(name string) (*Kernel, error) {
	k, err := m.kernel(name)
	if err != nil {
		return nil, fmt.Errorf("kernel %q: %w", name, err)
	}
	return k, nil
}

func (m *Module) kernel(name string) (*Kernel, error) {
	if err := m.lock(); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	if k := m.kernels[name]; k != nil {
		return k, nil
	}
	if !slices.Contains(m.kernelNames, name) {
		return nil, errkind.Errorf(ErrNotFound, "the image has no such kernel")
	}
	handle, err := m.handle.NewKernel(name)
	if errors.Is(err, spec.ResultErrorUnsupportedFeature) {
		return nil, &BuildError{Err: err}
	}
	if err != nil {
		return nil, err
	}
	k := &Kernel{name: name, module: m, handle: handle, prints: m.printers == nil || m.printers[name]}
	k.properties, err = handle.Properties()
	if err != nil {
		return nil, errors.Join(err, handle.Destroy())
	}
	if i := slices.IndexFunc(m.image.Kernels, func(k image.Kernel) bool { return k.Name == name }); i >= 0 {
		if params := m.image.Kernels[i].Params; len(params) == k.properties.Args {
			k.params = params
		}
	}
	k.sent = make([]sentArg, k.properties.Args)
	m.kernels[name] = k
	m.created = append(m.created, k)
	return k, nil
}

// createKernels creates all of the module's kernels now, so that no later call of Kernel creates one.
func (m *Module) createKernels() error {
	for _, name := range m.kernelNames {
		if _, err := m.Kernel(name); err != nil && !errors.As(err, new(*BuildError)) {
			return err
		}
	}
	return nil
}

// Name returns the kernel's name.
func (k *Kernel) Name() string { return k.name }

// KernelProperties describes a kernel as it was built for its device.
type KernelProperties struct {
	Args          int
	GroupSize     Dim // the size that it requires, or zero
	MaxGroupItems int
	SubGroupSize  int
	LocalSize     int // bytes of work-group memory that its own variables take
	PrivateSize   int // bytes for each work-item
}

// Properties describes the kernel.
func (k *Kernel) Properties() KernelProperties {
	p := &k.properties
	deviceLimit := int(k.module.device.adapter.limits.MaxGroupItems)
	return KernelProperties{
		Args:          p.Args,
		GroupSize:     dimOf(p.GroupSize),
		MaxGroupItems: min(cmp.Or(p.MaxGroupItems, deviceLimit), deviceLimit),
		SubGroupSize:  p.SubGroupSize,
		LocalSize:     int(p.LocalSize),
		PrivateSize:   p.PrivateSize,
	}
}

// SuggestGrid returns the grid that the driver thinks best for exactly that many work-items.
func (k *Kernel) SuggestGrid(items Dim) (Grid, error) {
	grid, err := k.suggestGrid(items)
	if err != nil {
		return Grid{}, fmt.Errorf("grid of %v work-items for %q: %w", items, k.name, err)
	}
	return grid, nil
}

func (k *Kernel) suggestGrid(items Dim) (Grid, error) {
	extents, ok := items.within([3]uint32{math.MaxUint32, math.MaxUint32, math.MaxUint32})
	if !ok {
		return Grid{}, invalidf("each count must be from 1 to %d", uint32(math.MaxUint32))
	}
	err := k.module.lock()
	if err != nil {
		return Grid{}, err
	}
	defer k.module.mu.Unlock()
	size := k.properties.GroupSize
	if size == [3]uint32{} {
		k.mu.Lock()
		size, err = k.handle.SuggestGroupSize(extents)
		k.mu.Unlock()
		if err != nil {
			return Grid{}, err
		}
	}
	for i := range extents {
		if size[i] == 0 || extents[i]%size[i] != 0 {
			return Grid{}, invalidf("they don't divide into groups of %v, which the kernel requires", dimOf(size))
		}
		extents[i] /= size[i]
	}
	return Grid{dimOf(extents), dimOf(size)}, nil
}

// Dim is an extent in up to three dimensions. A Y or a Z of zero counts as one.
type Dim struct{ X, Y, Z int }

func (d Dim) String() string {
	e := d.extents()
	return fmt.Sprintf("%d,%d,%d", e[0], e[1], e[2])
}

func (d Dim) extents() [3]int {
	e := [3]int{d.X, d.Y, d.Z}
	for i := 1; i < 3; i++ {
		if e[i] == 0 {
			e[i] = 1
		}
	}
	return e
}

// within returns d's extents, and whether each is between one and its limit.
func (d Dim) within(limits [3]uint32) (out [3]uint32, ok bool) {
	for i, n := range d.extents() {
		if n < 1 || n > int(limits[i]) {
			return out, false
		}
		out[i] = uint32(n)
	}
	return out, true
}

func dimOf(e [3]uint32) Dim { return Dim{int(e[0]), int(e[1]), int(e[2])} }

// Grid is the shape of a launch.
type Grid struct {
	Groups Dim
	// GroupSize is the work-items in each group. Left zero, it is the size that
	// the kernel requires, or else one.
	GroupSize Dim
}

// shape is a grid as the driver takes it.
type shape struct{ groups, size [3]uint32 }

// shape checks a grid against the limits of the kernel and the device.
func (k *Kernel) shape(g Grid) (_ shape, err error) {
	limits := &k.module.device.adapter.limits
	required := k.properties.GroupSize
	if g.GroupSize == (Dim{}) {
		g.GroupSize = dimOf(required)
		g.GroupSize.X = max(g.GroupSize.X, 1)
	}
	groups, ok := g.Groups.within(limits.MaxGroupCount)
	if !ok {
		return shape{}, invalidf("%v groups: each count must be from 1 to the device's %v", g.Groups, dimOf(limits.MaxGroupCount))
	}
	size, ok := g.GroupSize.within(limits.MaxGroupSize)
	switch {
	case !ok || uint64(size[0])*uint64(size[1])*uint64(size[2]) > uint64(limits.MaxGroupItems):
		err = invalidf("group size %v: the device takes from 1 to %d work-items, and at most %v",
			g.GroupSize, limits.MaxGroupItems, dimOf(limits.MaxGroupSize))
	case required != [3]uint32{} && size != required:
		err = invalidf("group size %v: the kernel requires %v", g.GroupSize, dimOf(required))
	}
	return shape{groups, size}, err
}

// appendTo appends a launch to a list. If after is set, a barrier comes first. signal may be nil.
func (k *Kernel) appendTo(list *ze.List, after bool, s *shape, args []Arg, signal *ze.Event) error {
	k.mu.Lock()
	k.launch.Reset()
	k.launch.Groups = s.groups
	k.launch.Signal = signal
	if s.size != k.groupSize {
		k.launch.GroupSize = s.size
		k.groupSize = s.size
	}
	if access := k.module.device.inUse.access(); access != k.indirect {
		k.launch.Indirect = access
		k.indirect = access
	}
	for i := range args {
		k.send(i, &args[i])
	}
	err := list.Launch(after, k.handle, &k.launch)
	if err != nil {
		// The driver's state is unknown now, so the next launch sends everything.
		k.groupSize = [3]uint32{}
		k.indirect = 0
		clear(k.sent)
	}
	k.mu.Unlock()
	return err
}
