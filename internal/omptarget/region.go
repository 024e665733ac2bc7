package omptarget

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
)

// region is a target region of a program.
type region struct {
	program *program
	name    string
	kernel  func() (*kernel, error)
}

var kernelName = regexp.MustCompile(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l(\d+)(_\d+)?$`)

func (r *region) String() string {
	if m := kernelName.FindStringSubmatch(r.name); m != nil {
		return fmt.Sprintf("the target region in %s at line %s", demangle.Filter(m[1], demangle.MaxLength(12)), m[2])
	}
	return "the target region " + r.name
}

type kernel struct {
	*device.Kernel
	params []image.Param // nil if the image doesn't describe them
	style  style
	config configuration // of a kernel in the style llvmRuntime
}

// style says which device runtime a kernel runs on.
type style uint8

const (
	ourRuntime  style = iota // the CPU device's
	llvmRuntime              // linked into the image
	noRuntime                // ompx_bare
)

func (p *program) kernel(name string) (*kernel, error) {
	if p.loaded == nil {
		return nil, p.library.noImage
	}
	found, err := p.loaded.Kernel(name)
	if err != nil {
		return nil, err
	}
	k, img := &kernel{Kernel: found, style: noRuntime}, p.library.image
	if i := slices.IndexFunc(img.Kernels, func(k image.Kernel) bool { return k.Name == name }); i >= 0 {
		k.params = img.Kernels[i].Params
	}
	environment, err := p.loaded.Global(name + environmentSuffix)
	switch {
	case errors.Is(err, device.ErrNotFound):
	case err != nil:
		return nil, err
	case slices.Contains(img.Imports, "__kmpc_target_init"):
		k.style = ourRuntime
	default:
		k.style = llvmRuntime
		return k, k.config.read(environment)
	}
	return k, nil
}

// Launch is __tgt_target_kernel: it runs the region whose host address is id. It
// reports false if the caller is to run the region on the host instead.
func (r *Runtime) Launch(where *Location, number int, id uint64, args *KernelArgs) (bool, error) {
	t, err := r.forConstruct(number)
	if t == nil || err != nil {
		return false, where.blame(err)
	}
	if args.version < versionEnvironmentFirst || args.version > versionNewest {
		return false, where.blame(fmt.Errorf("the compiler passes version %d of a kernel's arguments; those of clang 22 and 23 are supported", args.version))
	}
	t.mu.Lock()
	region := t.regions[id]
	t.mu.Unlock()
	if region == nil {
		return false, where.blame(errors.New("no registered image has this target region: link with clang's -fopenmp-targets=spirv64-intel"))
	}
	c, err := t.begin(int(args.count), &args.clauses)
	if err == nil {
		c.traceClauses("Entering OpenMP kernel", where)
		err = c.run(region, args)
	}
	if err = c.end(err); err != nil {
		return false, t.conclude(where, fmt.Errorf("%v: %w", region, err))
	}
	t.traceTable(where)
	return true, nil
}

func (c *construct) run(r *region, args *KernelArgs) error {
	k, err := r.kernel()
	if err != nil {
		return err
	}
	if err := c.perform((*construct).enter); err != nil {
		return err
	}
	grid := c.geometry(k, args)
	environment, err := c.launchEnvironment(r.program, k, args, grid)
	if err == nil {
		err = c.collectArgs(k, args, environment)
	}
	if err == nil {
		c.traceLaunch(k, grid)
		err = c.queue.Launch(k.Kernel, grid, c.args...)
	}
	if err == nil {
		err = c.wait()
	}
	if err != nil {
		return c.blame(c.suspectUnmapped(err))
	}
	return c.perform((*construct).release)
}

func (c *construct) collectArgs(k *kernel, args *KernelArgs, environment device.Arg) error {
	clauses := c.clauses
	if args.version >= versionEnvironmentLast {
		clauses = clauses[:max(len(clauses)-1, 0)]
	} else {
		c.args = append(c.args, environment)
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
		case c.strays(it):
			it.pointer = 0
		}
		c.args = append(c.args, c.word(k, len(c.args), it.pointer))
	}
	if args.version >= versionEnvironmentLast {
		c.args = append(c.args, environment)
	}
	return nil
}

// word passes a value in the type of the kernel's parameter number i.
func (c *construct) word(k *kernel, i int, value uint64) device.Arg {
	switch {
	case i >= len(k.params) || k.params[i].Kind == image.Integer && k.params[i].Size == wordSize:
		return device.Value(value)
	case k.params[i].Kind == image.Pointer:
		return device.Pointer(c.at(value, 0))
	}
	return device.Raw(binary.LittleEndian.AppendUint64(nil, value)[:min(k.params[i].Size, wordSize)])
}

// privatise gives clause i memory that lasts for the region.
func (c *construct) privatise(i int) error {
	it := &c.clauses[i]
	begin, patched := it.begin, []byte(nil)
	if it.is(mapAttach) { // a pointer, which starts as the device's address of its target
		begin = it.base
		patched = slices.Clone(hostBytes(begin, max(it.size, wordSize)))
		binary.LittleEndian.PutUint64(patched, it.pointer)
	}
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
	m := mapping{base: it.base, begin: begin, end: begin + max(it.size, uint64(len(patched)), 1)}
	if err := c.allocate(&m); err != nil {
		return err
	}
	c.temporary, it.pointer = append(c.temporary, m.memory), m.translate(it.base)
	switch {
	case patched != nil:
		return c.queue.Write(c.at(m.device, uint64(len(patched))), patched)
	case it.is(mapTo):
		return c.queue.Write(c.at(m.device, it.size), hostBytes(begin, it.size))
	}
	return nil
}

func (t *target) mappedPointer(pointer uint64) (uint64, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m := t.table.match(pointer); m != nil {
		return m.translate(pointer), true
	}
	return 0, false
}

// strays reports whether a clause passes a pointer to host memory that is not
// mapped. A GPU would fault on it, but the CPU device would reach the host's own
// data and hide the missing map clause. So there it is null, as OpenMP 5.1 says.
func (c *construct) strays(it *clause) bool {
	const sameAddresses = requiresUnifiedAddress | requiresSharedMemory
	if it.found || it.origin() == 0 || !it.is(mapImplicit) || c.properties.Type != device.CPU || c.runtime.requires.Load()&sameAddresses != 0 {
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

// suspectUnmapped adds the likely cause to a kernel's failure.
func (c *construct) suspectUnmapped(err error) error {
	var suspects []string
	for i := range c.clauses {
		if it := &c.clauses[i]; it.is(mapParameter) && !it.is(mapLiteral|mapPrivate) && c.strays(it) {
			suspects = append(suspects, fmt.Sprintf("%s (%#x)", variableName(it.name), it.begin))
		}
	}
	if suspects == nil {
		return err
	}
	return fmt.Errorf("%w\n\tthese point to host memory that is not mapped, and so were null: %s", err, strings.Join(suspects, ", "))
}
