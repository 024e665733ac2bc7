// Package memfault lets Go code use addresses that a client gave, and that may be wrong.
//
//	err := memfault.Catch(func() { copy(clientsBuffer, data) })
package memfault

import (
	"errors"
	"runtime"
	"runtime/debug"
)

var errFault = errors.New("invalid memory access")

// Catch runs work, and returns an error if it touched memory that is unmapped or protected.
func Catch(work func()) (err error) {
	previous := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(previous)
	defer func() {
		switch r := recover().(type) {
		case nil:
		case runtime.Error:
			err = errFault
		default:
			panic(r)
		}
	}()
	work()
	return nil
}
