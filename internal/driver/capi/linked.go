package capi

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/driver/core"
	"github.com/zeoffload/zeoffload/internal/support/journal"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Linked is the driver as a client in the same Go program binds it.
var Linked ze.Linked = linked{}

type linked struct{}

func (linked) Lookup(name string) unsafe.Pointer { return Lookup(name) }

func (linked) List(h spec.CommandListHandle) ze.LinkedList {
	if l := core.FindCommandList(h); l != nil {
		return l
	}
	return nil
}

func (linked) Kernel(h spec.KernelHandle) ze.LinkedKernel {
	if k := core.FindKernel(h); k != nil {
		return k
	}
	return nil
}

func (linked) AppendLaunchKernel(l ze.LinkedList, k ze.LinkedKernel, groups *spec.GroupCount) error {
	return l.(*core.CommandList).AppendLaunchKernel(k.(*core.Kernel), groups, 0, nil)
}

func (linked) Explain(err error) (spec.Result, string) { return explain(err) }

// explain returns the result and the description of a call's error, and notes it in the journal.
func explain(err error) (result spec.Result, description string) {
	result, description = core.Explain(err)
	switch {
	case description == "", result == spec.ResultErrorHandleObjectInUse: // DPC++ gets that at each exit in strict mode, and doesn't mind
	case result == spec.ResultErrorDependencyUnavailable:
		journal.Note(journal.NoCompiler, description)
	case result == spec.ResultErrorModuleBuildFailure:
		journal.Note(journal.Unbuilt, description)
	default:
		journal.NoteRefusal(description)
	}
	return result, description
}
