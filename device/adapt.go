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
	"github.com/zeoffload/zeoffload/internal/spirv/legalize"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// adapted is an image that has been rewritten to avoid three gaps in Intel's driver:
//
//   - It has no malloc, and no way for a kernel to fail. The image gets its own; see arena.go.
//   - Its linker doesn't relocate an initial value that points into another module. Such
//     a value is taken out of the image, and the host writes it after the link.
//   - It gives no printf buffer to a kernel that reaches printf only through a function
//     pointer. Such a kernel gets a direct call of printf that never runs.
type adapted struct {
	code   []byte
	native bool // code is a native binary, and not SPIR-V

	relocations    []repair.Relocation // for the host to write once the module is linked
	arenaVariables []string            // for the host to set
	prints         bool                // a function of the image, or of one of its libraries, may call printf
	printers       map[string]bool     // the kernels that may call printf; nil if that is unknown
}

// adapt rewrites an image for a device that is like a GPU. For the plain CPU device it
// leaves the code alone, but still collects the relocations of a binary that was built in strict mode.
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
	if err != nil {
		out.prints = true
		out.printers = nil
		out.arenaVariables = arenaVariables(img.GlobalNames())
		return out, nil //nolint:nilerr // the driver decides whether the image is valid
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
		out.native = false // build again from the SPIR-V that the binary embeds
	}
	out.relocations = repair.Relocations(e)
	needsArena := a.limits.Type == spec.DeviceTypeGpu && !a.hasRuntime
	supplied := !out.native && needsArena && legalize.SupplyArena(e, config.definesElsewhere)
	for _, v := range e.Variables {
		out.arenaVariables = append(out.arenaVariables, e.Name(v.Result))
	}
	out.arenaVariables = arenaVariables(out.arenaVariables)

	librariesPrint := slices.ContainsFunc(config.libraries, func(l *Module) bool { return l != nil && l.prints })
	// Code outside this image may print if a library is known to, or if that code is unknown:
	// a library's caller can pass it any function, and an unlinked image's imports are not resolved yet.
	othersMayPrint := librariesPrint || config.library || config.unlinked && len(img.Imports) > 0
	printing := repair.FindPrinting(m, othersMayPrint)
	out.prints = printing.Any || librariesPrint
	for _, kernel := range slices.Concat(printing.Direct, printing.Indirect) {
		out.printers[kernel.Name] = true
	}
	if !out.native && (detached || supplied || len(printing.Indirect) > 0) {
		repair.DeclarePrintf(e, printing.Indirect)
		out.code = e.Bytes()
	}
	return out, nil
}

// supplies reports whether another module may define an imported name.
func (c *loadConfig) supplies(name string) bool {
	return c.unlinked || slices.ContainsFunc(c.libraries, func(l *Module) bool {
		if l == nil {
			return false
		}
		_, isVariable := l.globalSizes()[name]
		return isVariable || l.image.Stripped || slices.Contains(l.image.Functions, name)
	})
}

// definesElsewhere reports whether a library is known to define a function.
func (c *loadConfig) definesElsewhere(name string) bool {
	return slices.ContainsFunc(c.libraries, func(l *Module) bool { return l != nil && slices.Contains(l.image.Functions, name) })
}

// relocate writes the addresses of the libraries' variables into this module's initial values.
func (m *Module) relocate(relocations []repair.Relocation) error {
	if len(relocations) == 0 {
		return nil
	}
	slots := make([]Memory, len(relocations))
	values := make([]byte, 0, 8*len(relocations))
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
	return during("link: set initial values", slots[0].runAndWait(func(q *Queue) error {
		for i, slot := range slots {
			if err := q.Write(slot, values[8*i:][:8]); err != nil {
				return both(err, q.Wait(context.Background())) // earlier writes must end before the module is unloaded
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
