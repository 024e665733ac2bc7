package core

import (
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// linkage is a module's build and its ties to other modules. The context's linking lock guards it.
type linkage struct {
	loaded    *loadedCode        // nil until its imports are resolved
	exporters map[string]*Module // of each import that a module supplies
	linked    bool
	exposed   bool // its addresses are known outside, so it can't be built again

	// A module's variables outlive it while the code of another module may use them.
	dependencies []*Module // all that it imports from, directly or not
	dependants   int       // the live modules that have it among their dependencies
	destroyed    bool
}

// loadedCode is one build of a module, as the back end has loaded it.
type loadedCode struct {
	context   *Context
	module    full.Module
	native    []byte
	variables *region // in strict mode, or nil
}

func (c *Context) newLoaded(built *full.Built) *loadedCode {
	c.retain()
	return &loadedCode{context: c, module: built.Module, native: built.Native}
}

// bind makes the code ready to run. units is as for full.Module.Bind.
func (l *loadedCode) bind(units []full.Module) error {
	err := l.module.Bind(units)
	if err == nil && l.context.strict {
		l.variables, err = l.context.shieldVariables(l.module)
	}
	if err != nil {
		return fmt.Errorf("%w%.0w", err, full.ErrLoad)
	}
	return nil
}

// close must be called without the linking lock. A back end may wait for the dynamic loader's
// lock, and a shared library's constructor that holds that one may be calling the driver.
func (l *loadedCode) close() error {
	var errs []error
	if l.variables != nil {
		errs = append(errs, l.variables.remove())
	}
	errs = append(errs, l.module.Close())
	errs = append(errs, l.context.release())
	return errors.Join(errs...)
}

func closeAll(unused []*loadedCode) error {
	var errs []error
	for _, l := range unused {
		errs = append(errs, l.close())
	}
	return errors.Join(errs...)
}

// expose is for the calls that give out the module's addresses.
func (m *Module) expose() (full.Module, error) {
	m.context.linking.Lock()
	defer m.context.linking.Unlock()
	if m.loaded == nil {
		return nil, spec.ResultErrorInvalidModuleUnlinked
	}
	m.exposed = true
	return m.loaded.module, nil
}

// release unloads a destroyed module, and those of its dependencies that were kept only for it.
func (m *Module) release() error {
	var unused []*loadedCode
	unloadIfUnused := func(m *Module) {
		if m.destroyed && m.dependants == 0 && m.loaded != nil {
			unused = append(unused, m.loaded)
			m.loaded = nil
		}
	}
	m.context.linking.Lock()
	m.destroyed = true
	unloadIfUnused(m)
	for _, dependency := range m.dependencies {
		dependency.dependants--
		unloadIfUnused(dependency)
	}
	m.context.linking.Unlock()
	return closeAll(unused)
}
