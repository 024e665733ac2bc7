package liboffload

import (
	"bytes"
	"cmp"
	"strings"
	"structs"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/plugin"
)

type program struct {
	*plugin.Program
	target *target
	image  *image.Image
	spirv  func() *spirv.Interface // the kernels' signatures, read on first use; nil for a native binary

	mu      sync.Mutex
	symbols map[symbolName]Handle // nil once the program is destroyed
}

// The values of ol_symbol_kind_t.
const kindKernel, kindGlobal uint32 = 0, 1

type symbolName struct {
	name string
	kind uint32
}

// symbol is a kernel or a global variable.
type symbol struct {
	target *target
	global device.Memory
	kernel *device.Kernel // nil for a variable
	params []param        // nil if the image doesn't describe them
}

// chooseImage returns the first of a file's images that the device can take.
func (t *target) chooseImage(data []byte) (*image.Image, error) {
	if t.isHost {
		return nil, errorf(Unsupported, "the host runs no programs; the CPU device does")
	}
	images, err := image.Parse(data)
	if err != nil {
		return nil, err
	}
	for _, img := range images {
		isForCPU := strings.HasPrefix(img.Description, "zeoffload CPU")
		if img.Format == image.SPIRV || isForCPU == (t.properties.Type == device.CPU) {
			return img, nil
		}
	}
	return nil, errorf(InvalidBinary, "the image is a %s, which is not for %s", images[0].Description, t.properties.Name)
}

func binaryAt(data *byte, size uint64) ([]byte, error) {
	if int64(size) < 0 {
		return nil, errorf(InvalidSize, "ProgDataSize is %d", int64(size))
	}
	if err := notNull("ProgData", data); err != nil {
		return nil, err
	}
	return unsafe.Slice(data, size), nil
}

// IsValidBinary is olIsValidBinary. It reads the image, but doesn't build it.
func (s *Session) IsValidBinary(on Handle, data *byte, size uint64, out *bool) error {
	t, err := lookUp[*target](s, on)
	binary, dataErr := binaryAt(data, size)
	err = cmp.Or(err, dataErr, notNull("Valid", out))
	if err == nil {
		_, problem := t.chooseImage(binary)
		*out = problem == nil
	}
	return err
}

// CreateProgram is olCreateProgram. It runs the image's constructors.
func (s *Session) CreateProgram(on Handle, data *byte, size uint64, out *Handle) error {
	t, err := lookUp[*target](s, on)
	binary, dataErr := binaryAt(data, size)
	err = cmp.Or(err, dataErr, notNull("Program", out))
	if err != nil {
		return err
	}
	p := &program{target: t, symbols: map[symbolName]Handle{}}
	p.image, err = t.chooseImage(binary)
	if err != nil {
		return err
	}
	p.image.Data = bytes.Clone(p.image.Data) // the caller may free its copy
	p.spirv = sync.OnceValue(func() *spirv.Interface { return interfaceOf(p.image) })
	d, err := t.open()
	if err == nil {
		p.Program, err = d.Load(p.image)
	}
	if err == nil {
		*out = s.add(p)
	}
	return err
}

// DestroyProgram is olDestroyProgram. It waits for the program's work, and runs its destructors.
func (s *Session) DestroyProgram(h Handle) error {
	p, err := remove[*program](s, h)
	if err != nil {
		return err
	}
	p.mu.Lock()
	for _, handle := range p.symbols {
		_, _ = remove[*symbol](s, handle) // it can't fail, as nothing else removes a symbol
	}
	p.symbols = nil
	p.mu.Unlock()
	return p.Unload()
}

// GetSymbol is olGetSymbol. It returns the same handle each time for one symbol.
func (s *Session) GetSymbol(h Handle, name *byte, kind uint32, out *Handle) error {
	p, err := lookUp[*program](s, h)
	err = cmp.Or(err, notNull("Name", name), notNull("Symbol", out))
	if err != nil {
		return err
	}
	key := symbolName{unix.BytePtrToString(name), kind}
	sym := &symbol{target: p.target}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch known := p.symbols[key]; {
	case known != 0:
		*out = known
		return nil
	case p.symbols == nil:
		return errorf(InvalidArgument, "the program was destroyed")
	case kind == kindGlobal:
		sym.global, err = p.Global(key.name)
	case kind == kindKernel:
		sym.kernel, err = p.Kernel(key.name)
		sym.params = p.params(key.name)
	default:
		return errorf(InvalidEnumeration, "there is no symbol kind %d", kind)
	}
	if err == nil {
		*out = s.add(sym)
		p.symbols[key] = *out
	}
	return err
}

// kernelOn returns the kernel of handle h, which must belong to the device of handle on.
func (s *Session) kernelOn(on, h Handle) (*symbol, error) {
	t, deviceErr := lookUp[*target](s, on)
	sym, err := lookUp[*symbol](s, h)
	err = cmp.Or(deviceErr, err)
	switch {
	case err != nil:
		return nil, err
	case sym.kernel == nil:
		return nil, errorf(SymbolKind, "the symbol is not a kernel")
	case sym.target != t:
		return nil, errorf(InvalidDevice, "the kernel's program was created on another device")
	}
	return sym, nil
}

// CalculateOptimalOccupancy is olCalculateOptimalOccupancy. It gives the largest group whose
// work-group memory fits, rounded down to whole sub-groups, or else the size that the kernel requires.
func (s *Session) CalculateOptimalOccupancy(on, h Handle, bytesPerItem uint64, out *uint64) error {
	sym, err := s.kernelOn(on, h)
	err = cmp.Or(err, notNull("GroupSize", out))
	if err != nil {
		return err
	}
	k := sym.kernel.Properties()
	items := uint64(k.MaxGroupItems)
	required := uint64(k.GroupSize.X * k.GroupSize.Y * k.GroupSize.Z)
	if bytesPerItem > 0 {
		items = min(items, uint64(max(sym.target.properties.MaxLocalSize-k.LocalSize, 0))/bytesPerItem)
	}
	switch lanes := uint64(max(k.SubGroupSize, 1)); {
	case items < max(required, 1):
		return errorf(OutOfResources, "no group fits with %d bytes of shared memory for each work-item", bytesPerItem)
	case required > 0:
		items = required
	case items > lanes:
		items -= items % lanes
	}
	*out = items
	return nil
}

// LaunchSize is ol_kernel_launch_size_args_t.
type LaunchSize struct {
	_                 structs.HostLayout
	_                 uint64 // the number of dimensions, which the extents below imply
	groups, groupSize [3]uint32
	sharedSize        uint64
}

// LaunchKernel is olLaunchKernel.
func (s *Session) LaunchKernel(in, on, h Handle, data *byte, size uint64, shape *LaunchSize) error {
	q, queueErr := s.optionalQueue(in)
	sym, err := s.kernelOn(on, h)
	err = cmp.Or(err, queueErr, notNull("LaunchSizeArgs", shape))
	switch {
	case data == nil && size > 0:
		return errorf(InvalidArgument, "ArgumentsData is null, but ArgumentsSize is %d", size)
	case err != nil:
		return err
	case q != nil && q.target != sym.target:
		return errorf(InvalidDevice, "the queue belongs to another device")
	case shape.groupSize[0] == 0 || shape.groups[0] == 0:
		return errorf(InvalidSize, "NumGroups.x or GroupSize.x is zero")
	}
	args, err := sym.split(data, size, shape.sharedSize)
	if err != nil {
		return err
	}
	dim := func(e [3]uint32) device.Dim { return device.Dim{X: int(e[0]), Y: int(e[1]), Z: int(e[2])} }
	grid := device.Grid{Groups: dim(shape.groups), GroupSize: dim(shape.groupSize)}
	return sym.target.submit(q, func(q *device.Queue) error { return q.Launch(sym.kernel, grid, args...) })
}
