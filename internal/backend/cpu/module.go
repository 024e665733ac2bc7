package cpu

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/compiler/lower"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// module implements full.Module and full.Paged.
type module struct {
	binary  *compiler.Binary
	library *exec.Library
	imports map[string]unsafe.Pointer // the context's C functions
	shapes  shapes

	mapped   []byte // all of the binary's segments
	writable []byte // the pages of its variables
}

// Build ignores all the source's options but those of package cpubinary, as they are meant for a GPU's compiler.
func (c *context) Build(source *full.Source) (*full.Built, error) {
	binary, err := compiler.Build(c.compilerInput(source))
	if unresolved, ok := errors.AsType[lower.Unresolved](err); ok {
		return &full.Built{SPIRV: binary.Code, Interface: binary.Interface, Unresolved: unresolved}, nil
	}
	if errors.Is(err, compiler.ErrNoCompiler) {
		return nil, fmt.Errorf("%w%.0w", err, full.ErrNoCompiler)
	}
	if err != nil {
		return nil, err
	}
	built := &full.Built{SPIRV: binary.Code, Interface: binary.Interface, Native: binary.Data, Log: strings.Join(binary.Notes, "\n")}
	if source.NativeOnly {
		return built, nil
	}
	built.Module, err = c.load(binary)
	if err != nil {
		return nil, fmt.Errorf("%w%.0w", err, full.ErrLoad)
	}
	return built, nil
}

func (c *context) compilerInput(source *full.Source) compiler.Input {
	in := compiler.Input{
		Code:    source.Code,
		Native:  source.Native,
		Part:    compiler.Part{Library: source.Library, Bound: source.Exporters},
		Host:    map[string]bool{},
		Lenient: source.NativeOnly,
		Checked: c.settings.Checked,
		Options: source.Options,
	}
	for _, other := range source.Others {
		in.Parts = append(in.Parts, compiler.Linked{
			Binary: &compiler.Binary{Code: other.Code, Interface: other.Interface},
			Part:   compiler.Part{Library: other.Library, Bound: other.Exporters},
		})
	}
	for name, function := range c.settings.Imports {
		in.Host[name] = function != nil
	}
	return in
}

func (c *context) load(binary *compiler.Binary) (*module, error) {
	library, err := exec.Load(binary.Object)
	if err != nil {
		return nil, err
	}
	m := &module{binary: binary, library: library, imports: c.settings.Imports}
	if err := m.findSegments(); err != nil {
		return nil, errors.Join(err, library.Close())
	}
	addMapping(m)
	return m, nil
}

// findSegments sets mapped and writable. The latter leaves out the pages that the dynamic loader reads.
func (m *module) findSegments() error {
	file, err := elffile.Open(m.binary.Object)
	if err != nil {
		return err
	}
	base := m.library.Base()
	if base == nil {
		return errors.New("the dynamic loader doesn't say where the binary is")
	}
	page := uint64(os.Getpagesize())
	var size, writableStart, writableEnd uint64
	for _, p := range file.Progs {
		end := spirv.AlignUp(p.Vaddr+p.Memsz, page)
		if p.Type == elf.PT_LOAD {
			size = max(size, p.Vaddr+p.Memsz)
		}
		switch {
		case p.Type == elf.PT_DYNAMIC || p.Type == elf.PT_GNU_RELRO:
			writableStart = max(writableStart, end)
		case p.Type == elf.PT_LOAD && p.Flags&elf.PF_W != 0:
			writableStart = max(writableStart, p.Vaddr&^(page-1))
			writableEnd = end
		}
	}
	m.mapped = unsafe.Slice((*byte)(base), size)
	if len(m.library.Globals) > 0 && writableStart < writableEnd {
		m.writable = unsafe.Slice((*byte)(base), writableEnd)[writableStart:]
	}
	return nil
}

func (m *module) Pages() []byte { return m.writable }

// Bind fills in the binary's undefined symbols, whose names say which C function or which unit's variable they stand for.
func (m *module) Bind(units []full.Module) error {
	if len(units) == 1 && len(m.imports) == 0 {
		return nil
	}
	return m.library.Bind(m.binary.Object, func(symbol string) unsafe.Pointer {
		extern, ok := lower.ParseExtern(symbol)
		switch {
		case !ok:
			return nil
		case extern.Function != "":
			return m.imports[extern.Function]
		}
		return units[extern.Unit].(*module).library.Globals[extern.Global]
	})
}

func (m *module) Variable(index int) uintptr { return uintptr(m.library.Globals[index]) }

func (m *module) Close() error {
	removeMapping(m)
	return errors.Join(m.shapes.close(), m.library.Close())
}

// kernel implements backend.Kernel.
type kernel struct {
	module    *module
	index     int
	entry     *spirv.Kernel
	code      *exec.Kernel
	localArgs []localArg
}

// localArg is a parameter that points to work-group memory.
type localArg struct {
	index  int
	offset uint64 // in the block of arguments
}

func (m *module) Kernel(index int) (backend.Kernel, error) {
	for _, refused := range m.binary.Refused {
		if refused.Kernel == index {
			return nil, fmt.Errorf("%s%.0w", refused.Reason, errors.ErrUnsupported)
		}
	}
	k := &kernel{module: m, index: index, entry: &m.binary.Interface.Kernels[index], code: &m.library.Kernels[index]}
	offsets := full.ArgOffsets(k.entry.Params)
	for i, p := range k.entry.Params {
		if p.Local() {
			k.localArgs = append(k.localArgs, localArg{i, offsets[i]})
		}
	}
	return k, nil
}

func (k *kernel) Info() backend.KernelInfo {
	return backend.KernelInfo{
		LocalSize:         k.code.LocalSize,
		PrivateSize:       k.code.FrameSize,
		MaxGroupItems:     abi.MaxGroupSize,
		SubgroupSize:      k.code.SubgroupSize(),
		PreferredMultiple: max(k.code.Lanes(), k.entry.SubgroupSize, 1),
	}
}
