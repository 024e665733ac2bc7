package spirv

import "slices"

// This file has what a rewrite needs to fit a module to a particular consumer.

// Capabilities returns those that the module declares.
func (e *Editor) Capabilities() []Capability { return slices.Clone(e.capabilities) }

// Extensions returns those that the module declares.
func (e *Editor) Extensions() []string { return slices.Clone(e.extensions) }

// AddMode gives an entry point an execution mode, whose operands are literals.
func (e *Editor) AddMode(kernel ID, mode ExecutionMode, operands ...uint32) {
	e.note(&Inst{Op: OpExecutionMode, Args: append([]uint32{uint32(kernel), uint32(mode)}, operands...)})
}
