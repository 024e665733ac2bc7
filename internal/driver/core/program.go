package core

// How a ze_module_desc_t becomes the source of a module. With ZE_experimental_module_program it has several
// inputs, which are linked into one piece of SPIR-V before the back end sees them.

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/spirv"
	spirvlink "github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// input is one file of a module. It refers to the client's memory.
type input struct {
	code      []byte
	options   string
	constants *spec.ModuleConstants // or nil
}

func newInput(code *byte, size uintptr, options *byte, constants *spec.ModuleConstants) (input, error) {
	if constants != nil && constants.NumConstants == 0 {
		constants = nil
	}
	switch {
	case code == nil || constants != nil && (constants.PConstantIds == nil || constants.PConstantValues == nil):
		return input{}, errNullPointer
	case size == 0:
		return input{}, errSize
	}
	return input{unsafe.Slice(code, size), spec.GoString(options), constants}, nil
}

// inputsOf doesn't touch the descriptor's own input if it has the extension, as clients then leave garbage there.
func inputsOf(desc *spec.ModuleDesc) ([]input, error) {
	program := findExtension[spec.ModuleProgramExpDesc](desc.PNext, spec.StructureTypeModuleProgramExpDesc)
	switch {
	case program == nil:
		only, err := newInput(desc.PInputModule, desc.InputSize, desc.PBuildFlags, desc.PConstants)
		return []input{only}, err
	case program.Count == 0:
		return nil, errSize
	case program.InputSizes == nil || program.PInputModules == nil:
		return nil, errNullPointer
	}
	inputs := make([]input, program.Count)
	for i := range inputs {
		var err error
		inputs[i], err = newInput(elementOf(program.PInputModules, i), elementOf(program.InputSizes, i),
			elementOf(program.PBuildFlags, i), elementOf(program.PConstants, i))
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// elementOf reads a C array. A null one holds zeros.
func elementOf[T comparable](array *T, i int) (element T) {
	if array == nil {
		return element
	}
	return unsafe.Slice(array, i+1)[i]
}

// sourceOf copies what it needs of the inputs.
func (c *Context) sourceOf(inputs []input, native bool) (source full.Source, err error) {
	var options []string
	for _, in := range inputs {
		if in.options != "" && !slices.Contains(options, in.options) {
			options = append(options, in.options)
		}
	}
	source.Options = strings.Join(options, " ")
	source.Library = hasOption(&source, "-library-compilation", "-ze-library-compilation")
	switch {
	case len(inputs) > 1:
		source.Code, err = c.linkInputs(inputs, native)
	case native:
		source.Native = true
		source.Code = bytes.Clone(inputs[0].code)
	default:
		source.Code, err = inputs[0].specialized()
	}
	return source, err
}

// hasOption reports whether a source has any of the build options.
func hasOption(source *full.Source, options ...string) bool {
	return slices.ContainsFunc(strings.Fields(source.Options), func(given string) bool { return slices.Contains(options, given) })
}

func (c *Context) linkInputs(inputs []input, native bool) ([]byte, error) {
	var linker spirvlink.Linker
	for i, in := range inputs {
		name := fmt.Sprint("input ", i)
		m, err := c.parseInput(in, native)
		if err == nil {
			err = linker.Add(name, m.Edit())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return linker.Finish()
}

// parseInput gives, for a native binary, the SPIR-V that it was built from.
func (c *Context) parseInput(in input, native bool) (*spirv.Module, error) {
	if native {
		built, err := c.backend.Build(&full.Source{Unit: full.Unit{Code: bytes.Clone(in.code)}, Native: true, NativeOnly: true})
		if err != nil {
			return nil, err
		}
		in = input{code: built.SPIRV}
	}
	code, err := in.specialized()
	if err != nil {
		return nil, err
	}
	return spirv.Parse(code)
}

// specialized returns a copy of the code in which specialisation constants have their values. Level Zero
// passes no sizes, so those come from the module. An id that the module lacks is ignored.
func (in input) specialized() ([]byte, error) {
	code, constants := bytes.Clone(in.code), in.constants
	if constants == nil {
		return code, nil
	}
	m, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	sizes := m.SpecConstants()
	values := map[uint32]uint64{}
	pointers := unsafe.Slice(constants.PConstantValues, constants.NumConstants)
	for i, id := range unsafe.Slice(constants.PConstantIds, constants.NumConstants) {
		if size, ok := sizes[id]; ok && pointers[i] != nil {
			var bits [8]byte
			copy(bits[:], unsafe.Slice((*byte)(pointers[i]), size))
			values[id] = binary.NativeEndian.Uint64(bits[:])
		}
	}
	m.Specialize(values)
	return m.Bytes(), nil
}
