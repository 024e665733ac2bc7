package core

import "github.com/zeoffload/zeoffload/internal/ze/spec"

// AppendHostFunction is zeCommandListAppendHostFunction, once package capi has made a Go function of the C one.
func (l *CommandList) AppendHostFunction(function func(), next uintptr, signal spec.EventHandle, waits []spec.EventHandle) error {
	if err := CheckDescriptor(next); err != nil {
		return err
	}
	return l.append(operation{hostFunction: function}, signal, waits)
}

// callHost calls the command's host function. It does so even after a fault, as the program may be waiting for the call.
func (c *command) callHost() {
	e := c.engine
	e.showToHost()
	// A thread that waits may be the one that runs commands, and the function must not find itself inside that wait.
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.hostFunction()
	}()
	<-done
}
