package compiler

import (
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/barrier"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/instrument"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/strip"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/widen"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/lower"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
)

// translate runs the stages that come before printing. Its notes say how each
// kernel will run.
func translate(link lower.Link, o *options) (m *ir.Module, notes []string, err error) {
	if m, err = lower.Module(link); err != nil {
		return nil, nil, err
	}
	for _, f := range m.Funcs {
		if opt.PostponeFaults(f); o.debugDir == "" {
			opt.Func(f)
		}
	}
	if m.Checked {
		instrument.Module(m)
	}
	for _, k := range m.Kernels {
		reason := o.whyScalar
		if m.Checked {
			reason = errors.New("it is built with checks")
		}
		if reason == nil {
			reason = widen.Kernel(m, k, o.target)
		}
		if reason == nil {
			along := map[bool]string{true: ", along y"}[k.Transposed]
			notes = append(notes, fmt.Sprintf("kernel %q runs %d work-items at a time%s", k.Name, k.Func.Lanes, along))
		} else if !k.Once {
			notes = append(notes, fmt.Sprintf("kernel %q runs one work-item at a time: %v", k.Name, reason))
		}
	}
	m.Prune()
	if err := barrier.Split(m); err != nil {
		return nil, nil, err
	}
	for _, f := range m.Funcs {
		if f.Lanes == 0 && o.debugDir == "" && !m.Checked {
			strip.Loops(f)
		}
	}
	return m, notes, nil
}
