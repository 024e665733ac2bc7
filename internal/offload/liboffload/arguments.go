package liboffload

import (
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// param is a kernel's parameter, with the alignment that it has as a member of a C structure.
type param struct {
	image.Param
	Align int
}

// params returns a kernel's parameters, or nil if the image doesn't give their layout.
func (p *program) params(kernel string) []param {
	i := slices.IndexFunc(p.image.Kernels, func(k image.Kernel) bool { return k.Name == kernel })
	if i < 0 {
		return nil
	}
	var params []param
	for n, described := range p.image.Kernels[i].Params {
		align := described.Size
		if described.Kind == image.Composite { // its alignment depends on its members, which only the SPIR-V lists
			module := p.spirv()
			if module == nil {
				return nil
			}
			align = int(module.Kernels[i].Params[n].Type.Align)
		}
		params = append(params, param{described, max(align, 1)})
	}
	return params
}

// interfaceOf reads the kernels' signatures from SPIR-V. It returns nil for a native binary.
func interfaceOf(img *image.Image) *spirv.Interface {
	m, err := spirv.Parse(img.Data)
	if err != nil {
		return nil
	}
	signatures, _ := m.Interface() // it can't fail, as image.Parse has read it already
	return signatures
}

// split turns olLaunchKernel's ArgumentsData into arguments. That data is a C structure with a
// member for each of the kernel's parameters. The member for a pointer to work-group memory is
// ignored, and the parameter gets the launch's dynamic shared memory, of sharedSize bytes.
func (sym *symbol) split(data *byte, size, sharedSize uint64) ([]device.Arg, error) {
	if sym.params == nil && sym.kernel.Properties().Args > 0 {
		return nil, errorf(Unsupported, "the native binary doesn't give the layout of the kernel's parameters; load the SPIR-V instead")
	}
	args := make([]device.Arg, len(sym.params))
	end := 0    // of the members so far
	widest := 8 // the structure's alignment, which bounds its padding at the end
	locals := 0
	for i, p := range sym.params {
		start := alignUp(end, p.Align)
		end = start + p.Size
		widest = max(widest, p.Align)
		switch {
		case p.Kind == image.Local:
			args[i] = device.Local(int(sharedSize))
			locals++
		case uint64(end) <= size:
			args[i] = device.Raw(unsafe.Slice(data, end)[start:])
		}
	}
	switch {
	case size < uint64(end) || size > uint64(alignUp(max(end, 1), widest)):
		return nil, errorf(InvalidSize, "ArgumentsSize is %d, but a structure of the kernel's %d parameters takes %d bytes", size, len(args), end)
	case locals > 1 || locals == 0 && sharedSize > 0:
		return nil, errorf(Unsupported, "DynSharedMemory is for a kernel with one parameter that points to work-group memory, and this one has %d", locals)
	}
	return args, nil
}

func alignUp(n, align int) int { return (n + align - 1) / align * align }
