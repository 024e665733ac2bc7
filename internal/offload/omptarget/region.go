package omptarget

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/openmp"
)

// region is a target region of a program.
type region struct {
	program *program
	id      uint64 // its host address
	name    string
	kernel  func() (*kernel, error)
}

func (r *region) String() string {
	if function, line, ok := cxxname.Region(r.name); ok {
		return fmt.Sprintf("the target region in %s at line %s", function, line)
	}
	return "the target region " + r.name
}

// kernel is a region's kernel, with what is needed to launch it.
type kernel struct {
	*device.Kernel
	params      []image.Param // nil if the image doesn't describe them
	runtimeKind runtimeKind
	config      configuration // set only with LLVM's device runtime
	plan        openmp.Plan   // set only with ours
	groupLimit  uint64        // the most work-items in one of its groups
	lanes       uint64        // how many threads its device runs at once, for a plan that prefers few

	// See fastpath.go.
	wasShort atomic.Bool   // it was short when it was last timed
	fastRuns atomic.Uint32 // how many runs have taken the fast path
}

// runtimeKind says which device runtime a kernel runs on.
type runtimeKind uint8

const (
	ownRuntime  runtimeKind = iota // zeoffload's, which package openmp has merged into the image
	llvmRuntime                    // LLVM's, linked into the image
	noRuntime                      // an ompx_bare kernel that keeps no state for its threads
)

// kernel creates a region's kernel, and works out which device runtime it uses.
func (p *program) kernel(name string) (*kernel, error) {
	if p.module == nil {
		return nil, p.library.noImage
	}
	found, err := p.module.Kernel(name)
	if err != nil {
		return nil, err
	}
	k := &kernel{Kernel: found, runtimeKind: noRuntime, groupLimit: uint64(found.Properties().MaxGroupItems)}
	k.params = deviceAPI.Params(found)
	if plan, found := p.plans[name]; found {
		k.runtimeKind = ownRuntime
		k.plan = plan
		k.lanes = uint64(deviceAPI.PreferredMultiple(k.Kernel))
		return k, nil
	}
	return k, k.findLLVMRuntime(p.module, name)
}

func (k *kernel) findLLVMRuntime(m *module, name string) error {
	environment, err := m.Global(name + environmentSuffix)
	if errors.Is(err, device.ErrNotFound) {
		return nil
	}
	if err == nil {
		err = k.config.read(environment)
	}
	if k.config.mode != modeBare {
		k.runtimeKind = llvmRuntime
	}
	return err
}

// Launch is __tgt_target_kernel: it runs the region whose host address is id. It
// reports false if the caller is to run the region on the host instead.
func (r *Runtime) Launch(where *Location, number int, id uint64, args *KernelArgs) (bool, error) {
	t, err := r.forConstruct(number)
	if t == nil || err != nil {
		return false, where.wrapError(err)
	}
	if args.version < versionEnvironmentFirst || args.version > versionNewest {
		err := fmt.Errorf("the compiler passes version %d of a kernel's arguments; those of clang 22 and 23 are supported", args.version)
		return false, where.wrapError(err)
	}
	var observed *span
	if r.isObserved() {
		observed = t.beginRegion(where, id, args)
	}
	c, err := t.begin(int(args.count), &args.clauses)
	c.span = observed
	region := c.find(id)
	if region == nil {
		err := c.end(errors.New("no registered image has this target region: link with clang's -fopenmp-targets=spirv64-intel"))
		return false, where.wrapError(err)
	}
	var k *kernel
	if err == nil {
		c.traceClauses("Entering OpenMP kernel", where)
		k, err = region.kernel()
	}
	switch {
	case err != nil:
	case len(c.parts) == 0: // there is nothing to map
		err = c.launch(region.program, k, args)
		err = c.kernelError(err, c.wait())
	default:
		err = c.run(region.program, k, args)
	}
	err = c.end(err)
	if err != nil {
		return false, t.reportError(where, fmt.Errorf("%v: %w", region, err))
	}
	t.traceTable(where)
	return true, nil
}

// find returns the region with a host address, or nil. Repeating the last region takes no lock.
func (c *construct) find(id uint64) *region {
	if r := c.last; r == nil || r.id != id || r.program.retired.Load() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.last = c.regions[id]
	}
	return c.last
}

// run maps a region's data, runs its kernel, and unmaps the data.
func (c *construct) run(p *program, k *kernel, args *KernelArgs) error {
	c.lockForStep()
	err := c.enter()
	switch {
	case err != nil:
		return c.endStep(err)
	case len(c.owned) > 0:
		err = c.runWithCopies(p, k, args)
	default:
		err = c.endStep(nil)
		if err == nil {
			err = c.launch(p, k, args)
			err = c.kernelError(err, c.wait())
		}
	}
	if err != nil {
		return err
	}
	return c.perform((*construct).release)
}

// runAfterCopies is the general path. It finishes the copies and ends the entry step
// before the launch, so that other threads can share the mappings while the kernel runs.
func (c *construct) runAfterCopies(p *program, k *kernel, args *KernelArgs) error {
	c.unlockForCopies()
	err := c.awaitCopies(c.enqueue(c.transfers))
	c.relock()
	if err := c.endStep(err); err != nil {
		return err
	}
	err = c.launch(p, k, args)
	return c.kernelError(err, c.wait())
}

// launch enqueues the kernel.
func (c *construct) launch(p *program, k *kernel, args *KernelArgs) (err error) {
	grid := c.geometry(k, args)
	var environment device.Memory
	if k.needsEnvironment() {
		environment, err = c.launchEnvironment(p, k, args, grid)
	}
	if err == nil {
		err = c.collectArgs(p, k, args, &environment)
	}
	if err != nil {
		return err
	}
	c.traceLaunch(k, grid)
	if c.span != nil {
		return c.launchObserved(k, grid)
	}
	return c.queue.Launch(k.Kernel, grid, c.args...)
}

// kernelError takes the results of enqueueing a kernel and of waiting for it, and explains the first error of the two.
func (c *construct) kernelError(err, waitErr error) error {
	if err == nil {
		err = waitErr
	}
	if err != nil {
		return c.wrapError(c.explainNulledPointers(err))
	}
	return nil
}
