package check

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
)

// Module is a loaded binary that was built with checks.
type Module struct {
	abi.Checks
	variables []*Object // those that are in the table
}

// Load makes a binary's variables known, given its table of checks and their addresses.
func Load(checks []byte, addresses []uint64) (*Module, error) {
	m := &Module{}
	if err := json.Unmarshal(checks, &m.Checks); err != nil {
		return nil, err
	}
	for i, v := range m.Globals {
		if v.Size == 0 { // it holds nothing, and may have the address of the next one
			continue
		}
		o := &Object{Start: addresses[i], Size: v.Size, Kind: "variable", Name: v.Name, Constant: v.Constant, variable: true}
		if v.Constant {
			o.Kind = "constant"
		}
		if !v.Constant && !v.PerThread {
			o.shadow = newShadow(v.Size, false)
		}
		add(o)
		m.variables = append(m.variables, o)
	}
	return m, nil
}

// Close forgets the variables.
func (m *Module) Close() error {
	table.Lock()
	defer table.Unlock()
	var errs []error
	for _, o := range m.variables {
		table.objects.Delete(o.Start)
		o.freed.Store(true)
		errs = append(errs, o.shadow.free())
	}
	return errors.Join(errs...)
}

// place returns the function and the line of a site.
func (m *Module) place(site uint32) string {
	s := m.Sites[site]
	if s.Line == "" {
		return "in " + s.Function
	}
	return fmt.Sprintf("in %s at %s", s.Function, s.Line)
}
