package device

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// adapted is an image that does without two things which Intel's driver lacks: initial
// values that point into other modules, and a buffer for a printf that it can't see.
type adapted struct {
	code   []byte
	native bool

	relocations []repair.Relocation // for the host to write once the module is linked
	prints      bool                // some function of it or of its libraries may
	printers    map[string]bool     // the kernels that may print; nil if that is unknown
}

// adapt leaves the plain CPU device's code alone, but a binary may bring relocations there too.
func (a *Adapter) adapt(img *image.Image, config *loadConfig) (out adapted, err error) {
	out = adapted{code: img.Data, native: img.Format == image.Native, printers: map[string]bool{}}
	if !a.isLikeGPU() && (len(img.Imports) == 0 || !bytes.Contains(img.Data, []byte(repair.RelocationStamp))) {
		return out, nil
	}
	code := img.Data
	if out.native {
		code = elffile.EmbeddedSPIRV(img.Data)
	}
	m, err := spirv.Parse(code)
	if err != nil { // the driver has the word on it
		out.prints, out.printers = true, nil
		return out, nil //nolint:nilerr // as above
	}
	defer spirv.Catch(&err)
	e := m.Edit()
	if !a.isLikeGPU() {
		out.relocations = repair.Relocations(e)
		return out, nil
	}
	detached := len(repair.DetachInitialValues(e, config.supplies)) > 0
	if detached && out.native {
		if a.limits.Type == spec.DeviceTypeGpu && len(e.SpecConstants()) > 0 {
			return out, errkind.Errorf(ErrInvalidBinary, "the native binary has initial values that point into other modules, "+
				"and specialisation constants that it doesn't tell; build it again with zeoffload build")
		}
		out.native = false // it gives way to its SPIR-V
	}
	out.relocations = repair.Relocations(e)

	librariesPrint := slices.ContainsFunc(config.libraries, func(l *Module) bool { return l != nil && l.prints })
	// A library may be handed a pointer to a function that prints.
	printing := repair.FindPrinting(m, librariesPrint || config.library || config.unlinked && len(img.Imports) > 0)
	out.prints = printing.Any || librariesPrint
	for _, kernel := range slices.Concat(printing.Direct, printing.Indirect) {
		out.printers[kernel.Name] = true
	}
	if !out.native && (detached || len(printing.Indirect) > 0) {
		repair.DeclarePrintf(e, printing.Indirect)
		out.code = e.Bytes()
	}
	return out, nil
}

// supplies reports whether an import is another module's to define.
func (c *loadConfig) supplies(name string) bool {
	return c.unlinked || slices.ContainsFunc(c.libraries, func(l *Module) bool {
		if l == nil {
			return false
		}
		_, isVariable := l.globalSizes()[name]
		return isVariable || l.image.Stripped || slices.Contains(l.image.Functions, name)
	})
}

// relocate writes the addresses of the libraries' variables into the module's.
func (m *Module) relocate(relocations []repair.Relocation) error {
	if len(relocations) == 0 {
		return nil
	}
	slots, values := make([]Memory, len(relocations)), make([]byte, 0, 8*len(relocations))
	for i, r := range relocations {
		target, err := m.imported(r.Target)
		if err != nil {
			return err
		}
		holder, size, err := m.handle.Global(r.Variable)
		if err != nil {
			return during("link: look up "+r.Variable, err)
		}
		if size != 0 && (size < 8 || r.Offset > size-8) { // some drivers give no size
			return errkind.Errorf(ErrInvalidBinary, "link: a relocation at byte %d of %s, which has %d", r.Offset, r.Variable, size)
		}
		slots[i] = m.device.MemoryAt(holder+r.Offset, 8)
		values = binary.NativeEndian.AppendUint64(values, target.address+uint64(r.Addend))
	}
	return during("link: set initial values", slots[0].now(func(q *Queue) error {
		for i, slot := range slots {
			if err := q.Write(slot, values[8*i:][:8]); err != nil {
				return both(err, q.Wait(context.Background())) // the module is about to go
			}
		}
		return nil
	}))
}

// imported returns the variable of that name from the first library that has it.
func (m *Module) imported(name string) (Memory, error) {
	for _, library := range m.libraries {
		if global, err := library.Global(name); !errors.Is(err, ErrNotFound) {
			return global, during("link", err)
		}
	}
	return Memory{}, &BuildError{Unresolved: []string{elfscan.Demangle(name)}, Err: errkind.Errorf(ErrInvalidBinary, "an initial value needs it")}
}
