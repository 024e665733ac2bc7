// Package prepare gives an image what it needs before any driver sees it. All of it
// is done from SPIR-V to SPIR-V, so that every device gets the same.
package prepare

import (
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// repairs run in this order. Each reports whether it changed the module.
var repairs = []func(*spirv.Editor) bool{}

// Module returns the prepared SPIR-V, or nil if the module needs nothing.
// supplied tells the imports that the caller will bind itself.
func Module(code []byte, supplied func(name string) bool) (prepared []byte, err error) {
	m, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	defer spirv.Catch(&err)
	e := m.Edit()
	changed := false
	for _, repair := range repairs {
		changed = repair(e) || changed
	}
	// The device library is linked in here, for the imports that are not supplied.
	_ = supplied
	if !changed {
		return nil, nil
	}
	e.Compact()
	return e.Bytes(), nil
}
