package omptarget

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/openmp"
)

// collectArgs builds the kernel's arguments in c.args: one for each clause that is a
// parameter, and the launch environment, which comes first or last by the ABI's version.
func (c *construct) collectArgs(p *program, k *kernel, args *KernelArgs, environment *device.Memory) error {
	clauses := c.clauses
	if args.version >= versionEnvironmentLast {
		clauses = clauses[:max(len(clauses)-1, 0)]
	} else {
		c.addArg(k, environment.Address(), environment)
	}
	for i := range clauses {
		it := &clauses[i]
		switch {
		case !it.is(mapParameter):
			continue
		case it.is(mapLiteral):
			it.pointer = it.base
		case it.is(mapPrivate):
			if err := c.privatise(i); err != nil {
				return fmt.Errorf("make a private copy of %v: %w", &it.Item, err)
			}
		case c.isUnmappedHostPointer(it) && p.mayDereference(k, len(c.args)):
			it.pointer = 0
			it.nulled = true
		}
		c.addArg(k, it.pointer, &it.memory)
	}
	if args.version >= versionEnvironmentLast {
		c.addArg(k, environment.Address(), environment)
	}
	if k.plan.Shape == openmp.Bare && k.plan.Flags&openmp.NeedsLaunch != 0 {
		c.addArg(k, environment.Address(), environment)
	}
	return nil
}

var nullPointer = device.Pointer(device.Memory{})

// addArg adds a value to c.args, with the type of the kernel's next parameter. If the value points
// into known, the argument carries that allocation, so an unchanged one isn't sent to the driver again.
func (c *construct) addArg(k *kernel, value uint64, known *device.Memory) {
	i := len(c.args)
	switch offset := value - known.Address(); {
	case i >= len(k.params) || k.params[i].Kind == image.Integer && k.params[i].Size == wordSize:
		c.args = append(c.args, device.Value(value))
	case k.params[i].Kind != image.Pointer:
		c.args = append(c.args, device.Raw(binary.LittleEndian.AppendUint64(nil, value)[:min(k.params[i].Size, wordSize)]))
	case value == 0:
		c.args = append(c.args, nullPointer)
	case offset < uint64(known.Size()):
		c.args = append(c.args, device.Pointer(known.Slice(int(offset), 0)))
	default:
		c.args = append(c.args, device.Pointer(c.at(value, 0)))
	}
}

// privatise gives the private or firstprivate clause i its own device memory, until the region ends.
// Pointers in the copy are replaced with their device counterparts.
func (c *construct) privatise(i int) error {
	it := &c.clauses[i]
	begin := it.begin
	var patched []byte    // the initial value, if it differs from the host's
	if it.is(mapAttach) { // the item is a pointer, whose copy starts with the device address of its target
		begin = it.base
		patched = slices.Clone(hostBytes(begin, max(it.size, wordSize)))
		binary.LittleEndian.PutUint64(patched, it.pointer)
	}
	// If the item is a lambda, later clauses describe the pointers that it has captured.
	for j := i + 1; j < len(c.clauses); j++ {
		held := &c.clauses[j]
		offset := held.base - begin
		if held.kind&mapCapture != mapCapture || int(held.kind>>memberOfShift) != i+1 || offset >= it.size || it.size-offset < wordSize {
			continue
		}
		if address, ok := c.mappedPointer(held.begin); ok {
			if patched == nil {
				patched = slices.Clone(hostBytes(begin, it.size))
			}
			binary.LittleEndian.PutUint64(patched[offset:], address)
		}
	}
	m := mapping{base: it.base, begin: begin, end: begin + max(it.size, uint64(len(patched)), 1), name: it.name}
	if err := c.allocate(&m); err != nil {
		return err
	}
	if c.span != nil {
		c.span.privates = append(c.span.privates, m)
	} else {
		c.temporary = append(c.temporary, m.memory)
	}
	it.pointer = m.translate(it.base)
	it.memory = m.memory
	switch {
	case patched != nil:
		return c.initialisePrivate(&m, patched)
	case it.is(mapTo):
		return c.initialisePrivate(&m, hostBytes(begin, it.size))
	}
	return nil
}

// mappedPointer returns the device counterpart of a host pointer, if it has one.
func (t *target) mappedPointer(pointer uint64) (uint64, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m := t.table.match(pointer); m != nil {
		return m.translate(pointer), true
	}
	return 0, false
}

// isUnmappedHostPointer reports whether a clause passes the CPU device a pointer to host memory that is not mapped.
//
// A GPU would fault on such a pointer, but the CPU device would reach the host's own data, and
// hide the missing map clause. So a kernel that may dereference it gets null instead, as OpenMP
// 5.1 says. Any other kernel gets its value, as OpenMP 5.2 says and LLVM does.
func (c *construct) isUnmappedHostPointer(it *clause) bool {
	const sameAddresses = requiresUnifiedAddress | requiresSharedMemory
	if it.found || it.origin() == 0 || !it.is(mapImplicit) {
		return false
	}
	if c.properties.Type != device.CPU || c.runtime.requires.Load()&sameAddresses != 0 {
		return false
	}
	// The rest rules out device pointers: into the kernels' heap, an allocation or a declare target variable.
	if c.runtime.host.OnCPUDevice(it.begin) {
		return false
	}
	for _, address := range []uint64{it.begin, it.begin - 1} { // it may point just past the end
		if _, ok := c.device.Lookup(address); ok {
			return false
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return !slices.ContainsFunc(c.programs, func(p *program) bool {
		return slices.ContainsFunc(p.variables, func(m *mapping) bool { return it.begin-m.device <= m.end-m.begin })
	})
}

// explainNulledPointers adds the pointers that were nulled to a kernel's failure, as its likely cause.
func (c *construct) explainNulledPointers(err error) error {
	var suspects []string
	for i := range c.clauses {
		if it := &c.clauses[i]; it.nulled {
			suspects = append(suspects, fmt.Sprintf("%s (%#x)", variableName(it.name), it.begin))
		}
	}
	if suspects == nil {
		return err
	}
	return fmt.Errorf("%w\n\tthese point to host memory that is not mapped, and so were null: %s", err, strings.Join(suspects, ", "))
}
