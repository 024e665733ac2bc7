package core

import (
	"errors"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// findRunnable looks up regular lists, and fails unless the engine can run them all.
func (e *engine) findRunnable(handles []spec.CommandListHandle, lists []*CommandList) ([]*CommandList, error) {
	for _, h := range handles {
		l := commandLists.find(h)
		switch {
		case l == nil:
			return nil, errNullHandle
		case l.engine != nil:
			return nil, spec.ResultErrorInvalidCommandListType
		case !l.closed:
			return nil, Because(errArgument, errors.New("the command list was not closed"))
		case l.context != e.context && !e.context.canRunKernelsOf(l.context):
			return nil, Because(errArgument, errors.New("the command list is of another context than the queue"))
		}
		lists = append(lists, l)
	}
	return lists, nil
}

// submitRecorded runs regular lists once more.
func (e *engine) submitRecorded(lists []*CommandList) {
	for _, l := range lists {
		for _, recorded := range l.recorded {
			c := e.newCommand()
			c.copyFrom(recorded)
			e.submit(c)
		}
	}
}

// ImmediateAppendCommandListsExp is zeCommandListImmediateAppendCommandListsExp.
func (l *CommandList) ImmediateAppendCommandListsExp(handles []spec.CommandListHandle, signal spec.EventHandle, waits []spec.EventHandle) error {
	if l.engine == nil {
		return spec.ResultErrorInvalidCommandListType
	}
	lists, err := l.engine.findRunnable(handles, nil)
	if err != nil {
		return err
	}
	return l.bracket(signal, waits, func() { l.engine.submitRecorded(lists) })
}

// ImmediateAppendCommandListsWithParameters is zeCommandListImmediateAppendCommandListsWithParameters.
func (l *CommandList) ImmediateAppendCommandListsWithParameters(handles []spec.CommandListHandle, next uintptr,
	signal spec.EventHandle, waits []spec.EventHandle,
) error {
	if err := CheckDescriptor(next); err != nil {
		return err
	}
	return l.ImmediateAppendCommandListsExp(handles, signal, waits)
}

// bracket is an append of several commands, which add gives to the list. They come after the waits and before the signal.
func (l *CommandList) bracket(signal spec.EventHandle, waits []spec.EventHandle, add func()) error {
	before, err := l.begin(0, waits)
	if err != nil {
		return err
	}
	after, err := l.begin(signal, nil)
	if err != nil {
		return err
	}
	l.add(before)
	add()
	if signal == 0 { // a barrier needs no command
		l.flush()
		return l.afterAppend()
	}
	return l.finish(after)
}
