package check

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
)

// Module is a loaded binary that was built with checks.
type Module struct {
	abi.Checks
	variables map[*Object]bool
}

// Load makes a binary's variables known, given its checks and their addresses.
func Load(checks []byte, addresses []uint64) (*Module, error) {
	m := &Module{variables: map[*Object]bool{}}
	if err := json.Unmarshal(checks, &m.Checks); err != nil {
		return nil, err
	}
	table.Lock()
	defer table.Unlock()
	for i, v := range m.Globals {
		o := &Object{Start: addresses[i], Size: v.Size, Kind: "variable", Name: v.Name, Constant: v.Constant, variable: true}
		if v.Constant {
			o.Kind = "constant"
		}
		table.sorted, m.variables[o] = append(table.sorted, o), true
	}
	slices.SortFunc(table.sorted, func(a, b *Object) int { return cmp.Compare(a.Start, b.Start) })
	return m, nil
}

// Close forgets the variables.
func (m *Module) Close() {
	table.Lock()
	defer table.Unlock()
	table.sorted = slices.DeleteFunc(table.sorted, func(o *Object) bool { return m.variables[o] })
}
