package core

// A back end keeps a function only if something uses it, and a device with no function pointers can call only those
// whose address is taken. So a module that is to give out addresses gets a variable for each, which the host reads.

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/spirv"
	spirvlink "github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

const addressesOption = "-ze-take-global-address"

// build builds the module's source, with the addresses of its functions if its options ask for them. A function that
// the device can't build, and that no kernel calls, must not keep the module's kernels from running.
func (m *Module) build() (*full.Built, error) {
	m.noAddresses = errors.New("the module was not built from SPIR-V with " + addressesOption)
	if m.source.Native || !hasOption(&m.source, addressesOption) {
		return m.context.backend.Build(&m.source)
	}
	source := m.source
	source.Code, m.noAddresses = withAddresses(source.Code)
	if m.noAddresses == nil {
		built, err := m.context.backend.Build(&source)
		if err == nil {
			m.source = source
			return built, nil
		}
		m.noAddresses = fmt.Errorf("the module can't be built with the addresses of all its functions: %w", err)
	}
	return m.context.backend.Build(&m.source)
}

func withAddresses(code []byte) (_ []byte, err error) {
	parsed, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	defer spirv.Catch(&err)
	e := parsed.Edit()
	if !spirvlink.ExportAddresses(e) {
		return code, nil
	}
	e.Compact()
	return e.Bytes(), nil
}

// GetFunctionPointer is zeModuleGetFunctionPointer.
func (m *Module) GetFunctionPointer(name string, out *uintptr) error {
	index, hasAddress := m.variableIndex[spirvlink.AddressVariable(name)]
	switch {
	case !hasAddress && m.functions[name] && m.noAddresses != nil:
		return Because(spec.ResultErrorInvalidFunctionName, fmt.Errorf("%q has no address: %w", name, m.noAddresses))
	case !hasAddress:
		return Because(spec.ResultErrorInvalidFunctionName, fmt.Errorf("the module exports no function %q that a kernel could call", name))
	}
	loaded, err := m.expose()
	if err != nil {
		return err
	}
	word := make([]byte, 8)
	err = m.context.transfer(loaded.Variable(index), word, toHost)
	*out = uintptr(binary.NativeEndian.Uint64(word))
	return err
}
