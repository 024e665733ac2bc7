package core

// zeModuleDynamicLink, in three steps:
//
//  1. plan: find the exporter of each import, and which modules must be built with their exporters.
//  2. build: have the back end build those, and then bind each to its exporters' variables.
//     All are built before any is bound, so imports may form a cycle.
//  3. commit: change the modules, all or none.
//
// Building is slow and may take the dynamic loader's lock, so only steps 1 and 3 hold the linking lock.

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// ModuleDynamicLink is zeModuleDynamicLink.
func ModuleDynamicLink(handles []spec.ModuleHandle, log *spec.ModuleBuildLogHandle) error {
	var all []*Module
	for _, h := range handles {
		switch m := modules.find(h); {
		case m == nil:
			return errNullHandle
		case len(all) > 0 && m.context != all[0].context:
			return Because(errArgument, errors.New("the modules are of different contexts"))
		case !slices.Contains(all, m):
			all = append(all, m)
		}
	}
	defer traceBuild("link", 0, time.Now())
	var text string
	var err error
	switch {
	case len(all) == 0:
	case all[0].context.strict:
		text, err = linkStrictly(all)
	default:
		text, err = link(all)
	}
	giveLog(log, text, err)
	if err != nil {
		return Because(spec.ResultErrorModuleLinkFailure, err)
	}
	return nil
}

// link starts again if another thread has changed one of the modules meanwhile.
// That can't go on for ever, as a module is linked once and exposed once.
func link(all []*Module) (log string, _ error) {
	for {
		p, err := newPlan(all)
		if err != nil {
			return "", err
		}
		log, err = p.build()
		if err != nil {
			return "", errors.Join(err, closeAll(p.fresh()))
		}
		replaced, committed := p.commit()
		if committed {
			return log, closeAll(replaced)
		}
		if err := closeAll(p.fresh()); err != nil {
			return "", err
		}
	}
}

// plan is one attempt at a link.
type plan struct {
	context *Context
	jobs    []*job
	// before is the code of each module that the link involves, when it was planned.
	before map[*Module]*loadedCode
}

// job is the part of a plan for one module that is not linked yet.
type job struct {
	module    *Module
	exporters map[string]*Module
	units     []*Module // itself, and then all that it imports from, directly or not
	source    full.Source
	rebuild   bool
	fresh     *loadedCode // once it is rebuilt
}

func newPlan(all []*Module) (*plan, error) {
	p := &plan{context: all[0].context, before: map[*Module]*loadedCode{}}
	p.context.linking.Lock()
	defer p.context.linking.Unlock()
	for _, m := range all {
		if m.linked {
			continue
		}
		exporters, err := m.findExporters(all)
		if err != nil {
			return nil, err
		}
		// A module that is built already has made do with the device's own functions. A library's
		// definition comes before the device's, so it is built again unless its addresses are in use.
		rebuild := m.loaded == nil || len(exporters) > 0 && !m.exposed
		p.jobs = append(p.jobs, &job{module: m, exporters: exporters, rebuild: rebuild})
	}
	for _, j := range p.jobs {
		p.gatherUnits(j)
		for _, unit := range j.units {
			p.before[unit] = unit.loaded
		}
	}
	return p, nil
}

func (m *Module) findExporters(candidates []*Module) (map[string]*Module, error) {
	exporters := map[string]*Module{}
	for _, imported := range m.face.Imports {
		for _, from := range candidates {
			if from == m || !from.exports(imported.Name) {
				continue
			}
			if other := exporters[imported.Name]; other != nil && other != from {
				return nil, fmt.Errorf("more than one module exports %q", imported.Name)
			}
			exporters[imported.Name] = from
		}
	}
	return exporters, nil
}

// jobOf returns nil for a module that an earlier call has linked.
func (p *plan) jobOf(m *Module) *job {
	if i := slices.IndexFunc(p.jobs, func(j *job) bool { return j.module == m }); i >= 0 {
		return p.jobs[i]
	}
	return nil
}

// gatherUnits follows a job's imports, breadth first. The order then depends only
// on the modules' code, so that a back end can key its cache on the source.
func (p *plan) gatherUnits(j *job) {
	j.source = j.module.source
	j.units = []*Module{j.module}
	for i := 0; i < len(j.units); i++ {
		m := j.units[i]
		exporters := m.exporters
		if own := p.jobOf(m); own != nil {
			exporters = own.exporters
		}
		numbers := map[string]int{}
		for _, imported := range m.face.Imports {
			from := exporters[imported.Name]
			if from == nil {
				continue
			}
			if !slices.Contains(j.units, from) {
				j.units = append(j.units, from)
			}
			numbers[imported.Name] = slices.Index(j.units, from)
		}
		if i == 0 {
			j.source.Exporters = numbers
		} else {
			unit := full.Unit{Code: m.spirv, Interface: m.face, Library: m.source.Library, Exporters: numbers}
			j.source.Others = append(j.source.Others, unit)
		}
	}
}

func (p *plan) build() (log string, _ error) {
	var logs []string
	for _, j := range p.jobs {
		if !j.rebuild {
			continue
		}
		built, err := p.context.backend.Build(&j.source)
		if err != nil {
			return "", err
		}
		if len(built.Unresolved) > 0 {
			// The form is that of Intel's driver, so that one reader serves both.
			return "", errors.New("Unresolved Symbol <" + strings.Join(built.Unresolved, ">\nUnresolved Symbol <") + ">")
		}
		j.fresh = p.context.newLoaded(built)
		logs = append(logs, built.Log)
	}
	for _, j := range p.jobs {
		if !j.rebuild {
			continue
		}
		var units []full.Module
		for _, unit := range j.units {
			code := p.after(unit)
			if code == nil {
				return "", errors.New("a module that is imported from has been destroyed")
			}
			units = append(units, code.module)
		}
		if err := j.fresh.bind(units); err != nil {
			return "", err
		}
	}
	return strings.Join(logs, "\n"), nil
}

// after returns the code that a module has once the plan is committed.
func (p *plan) after(m *Module) *loadedCode {
	if j := p.jobOf(m); j != nil && j.rebuild {
		return j.fresh
	}
	return p.before[m]
}

// fresh returns what the plan has built.
func (p *plan) fresh() (built []*loadedCode) {
	for _, j := range p.jobs {
		if j.fresh != nil {
			built = append(built, j.fresh)
		}
	}
	return built
}

// isCurrent reports whether the modules are still as the plan found them. It needs the linking lock.
func (p *plan) isCurrent() bool {
	for m, code := range p.before {
		if m.loaded != code {
			return false
		}
	}
	return !slices.ContainsFunc(p.jobs, func(j *job) bool {
		m := j.module
		return m.linked || j.rebuild && m.loaded != nil && m.exposed
	})
}

// commit returns the code that the modules no longer use. It changes nothing if the plan is out of date.
func (p *plan) commit() (replaced []*loadedCode, committed bool) {
	p.context.linking.Lock()
	defer p.context.linking.Unlock()
	if !p.isCurrent() {
		return nil, false
	}
	for _, j := range p.jobs {
		m := j.module
		m.linked = true
		m.exporters = j.exporters
		m.dependencies = j.units[1:]
		for _, dependency := range m.dependencies {
			dependency.dependants++
			dependency.exposed = true
		}
		if !j.rebuild {
			continue
		}
		if m.loaded != nil {
			replaced = append(replaced, m.loaded)
		}
		m.loaded = j.fresh
	}
	return replaced, true
}
