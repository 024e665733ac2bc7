package compiler

import (
	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// parseWithOpenMP parses a module, and merges OpenMP's device runtime into it if it still imports that.
// Package plugin has done so already for its own clients. This is for those that call Level Zero themselves.
func (in *Input) parseWithOpenMP(code []byte) (_ []byte, _ *spirv.Module, err error) {
	target := openmp.Target{
		PreferOneThread: !in.Checked,
		Supplies: func(name string) bool {
			_, isBound := in.Bound[name]
			_, isHosts := in.Host[name]
			return isBound || isHosts
		},
	}
	defer spirv.Catch(&err)
	m, err := spirv.Parse(code)
	if err != nil || !openmp.IsNeeded(m, target) {
		return code, m, err
	}
	e := m.Edit()
	openmp.Expand(e, target)
	e.Compact()
	code = e.Bytes()
	m, err = spirv.Parse(code)
	return code, m, err
}
