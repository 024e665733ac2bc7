package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/compiler/lower"
)

// linkage is a module's ties to others. Its context's linking lock guards it.
type linkage struct {
	bound     map[string]*module // the exporter of each import
	linked    bool
	exposed   bool      // its addresses are known outside, so it can't be built again
	holds     []*module // those whose variables its binary may use
	holders   int       // live modules that hold it
	destroyed bool
}

// job is one module's part in a zeModuleDynamicLink.
type job struct {
	module  *module
	bound   map[string]*module
	rebuild bool
	units   []*module // itself, and all that it imports from in turn
	input   compiler.Input
	binary  *compiler.Binary
	library *exec.Library
}

//export zecpuModuleDynamicLink
func zecpuModuleDynamicLink(count C.uint32_t, handles *C.ze_module_handle_t, log *C.ze_module_build_log_handle_t) result {
	if handles == nil {
		return nullPointer
	}
	var all []*module
	for _, h := range unsafe.Slice(handles, count) {
		switch m := modules.get(unsafe.Pointer(h)); {
		case m == nil:
			return nullHandle
		case len(all) > 0 && m.context != all[0].context:
			return explain(badArgument, errors.New("the modules are of different contexts"))
		case !slices.Contains(all, m):
			all = append(all, m)
		}
	}
	perform := link
	if len(all) > 0 && all[0].context.strict {
		perform = linkStrictly
	}
	text, err := perform(all)
	code := success
	if err != nil {
		text, code = err.Error(), C.ZE_RESULT_ERROR_MODULE_LINK_FAILURE
	}
	if log != nil {
		*log = C.ze_module_build_log_handle_t(buildLogs.add(&buildLog{text}))
	}
	return code
}

// link changes no module unless it succeeds for all. It builds without the lock.
func link(all []*module) (log string, err error) {
	if len(all) == 0 {
		return "", nil
	}
	c := all[0].context
	c.linking.Lock()
	jobs, err := plan(all)
	c.linking.Unlock()
	var notes []string
	for _, j := range jobs {
		if err == nil && j.rebuild {
			err = j.build()
			if err == nil {
				notes = append(notes, j.binary.Notes...)
			}
		}
	}
	c.linking.Lock()
	defer func() { err = errors.Join(err, c.unlockLinking()) }()
	for _, j := range jobs {
		if err == nil && j.rebuild {
			err = j.bind(jobs)
		}
	}
	for _, j := range jobs {
		switch {
		case err == nil && !j.module.linked: // as a library may be by now, in another thread's call
			err = j.commit()
		case j.library != nil:
			c.retired = append(c.retired, j.library)
		}
	}
	return strings.Join(notes, "\n"), err
}

func plan(all []*module) (jobs []*job, _ error) {
	for _, m := range all {
		if m.linked {
			continue
		}
		j := &job{module: m, bound: map[string]*module{}}
		for _, s := range m.face.Imports {
			for _, from := range all {
				if from == m || !from.exports(s.Name) {
					continue
				}
				if other := j.bound[s.Name]; other != nil && other != from {
					return nil, fmt.Errorf("more than one module exports %q", s.Name)
				}
				j.bound[s.Name] = from
			}
		}
		// One that is built already has made do with the driver's functions.
		j.rebuild = m.library == nil || len(j.bound) > 0 && !m.exposed
		jobs = append(jobs, j)
	}
	for _, j := range jobs {
		j.gather(jobs)
	}
	return jobs, nil
}

func jobOf(jobs []*job, m *module) *job {
	if i := slices.IndexFunc(jobs, func(j *job) bool { return j.module == m }); i >= 0 {
		return jobs[i]
	}
	return nil
}

// gather numbers the modules in an order that depends only on their code, as the cache's key does.
func (j *job) gather(jobs []*job) {
	j.input, j.units = j.module.input(), []*module{j.module}
	for i := 0; i < len(j.units); i++ {
		m := j.units[i]
		bound, part := m.bound, compiler.Part{Library: m.isLibrary, Bound: map[string]int{}}
		if other := jobOf(jobs, m); other != nil {
			bound = other.bound
		}
		for _, s := range m.face.Imports {
			if from := bound[s.Name]; from != nil {
				if !slices.Contains(j.units, from) {
					j.units = append(j.units, from)
				}
				part.Bound[s.Name] = slices.Index(j.units, from)
			}
		}
		if i == 0 {
			j.input.Part = part
		} else {
			j.input.Parts = append(j.input.Parts, compiler.Linked{Binary: &compiler.Binary{Code: m.code, Interface: m.face}, Part: part})
		}
	}
}

func (j *job) build() (err error) {
	j.binary, err = compiler.Build(j.input)
	if missing := lower.Unresolved(nil); errors.As(err, &missing) {
		// The form is that of Intel's driver, so that one reader serves both.
		return errors.New("Unresolved Symbol <" + strings.Join(missing, ">\nUnresolved Symbol <") + ">")
	}
	if err == nil {
		j.library, err = exec.Load(j.binary.Data)
	}
	return err
}

func (j *job) bind(jobs []*job) error {
	if len(j.units) == 1 && len(j.module.context.imports) == 0 {
		return nil
	}
	return j.library.Bind(j.binary.Data, func(symbol string) unsafe.Pointer {
		e, ok := lower.ParseExtern(symbol)
		switch {
		case !ok:
			return nil
		case e.Function != "":
			return j.module.context.imports[e.Function]
		}
		from := j.units[e.Unit]
		if other := jobOf(jobs, from); other != nil && other.rebuild {
			return other.library.Globals[e.Global]
		}
		return from.library.Globals[e.Global]
	})
}

func (j *job) commit() error {
	m := j.module
	m.bound, m.linked, m.holds = j.bound, true, j.units[1:]
	for _, held := range m.holds {
		held.holders++
		held.exposed = true
	}
	if !j.rebuild {
		return nil
	}
	return errors.Join(m.unload(), m.install(j.binary, j.library))
}

// release ends a module. Its variables last until the modules that use them have ended too.
func (m *module) release() (err error) {
	m.context.linking.Lock()
	defer func() { err = errors.Join(err, m.context.unlockLinking()) }()
	m.destroyed = true
	m.holders++
	for _, held := range append(m.holds, m) {
		if held.holders--; held.holders == 0 && held.destroyed {
			err = errors.Join(err, held.unload())
		}
	}
	return err
}

// unlockLinking releases the linking lock, and then closes the libraries that were retired under it.
func (c *context) unlockLinking() (err error) {
	retired := c.retired
	c.retired = nil
	c.linking.Unlock()
	for _, library := range retired {
		err = errors.Join(err, library.Close())
	}
	return err
}

// expose is for calls that give out the module's addresses. It reports whether it has any yet.
func (m *module) expose() bool {
	m.context.linking.Lock()
	defer m.context.linking.Unlock()
	m.exposed = m.library != nil
	return m.exposed
}
