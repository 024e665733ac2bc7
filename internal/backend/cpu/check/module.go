package check

import (
	"encoding/json"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
)

// Module is a loaded binary that was built with checks.
type Module struct {
	abi.Checks
	variables []uint64 // the addresses of those that are in the table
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
		Add(o)
		m.variables = append(m.variables, o.Start)
	}
	return m, nil
}

// Close forgets the variables.
func (m *Module) Close() {
	table.Lock()
	defer table.Unlock()
	for _, address := range m.variables {
		table.objects.Delete(address)
	}
}
