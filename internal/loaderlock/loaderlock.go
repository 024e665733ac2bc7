// Package loaderlock orders the C libraries' locks after the dynamic loader's.
//
// A shared library's constructor runs under the loader's lock, and may offload.
// If another thread held a lock of ours while it waited in dlopen, each would
// wait for the other. So whoever may reach dlopen takes the loader's lock first.
package loaderlock

import (
	"sync"
	"sync/atomic"
)

// Lock calls work on this thread with the loader's lock held. It is nil where no constructor can call us.
type Lock func(work func())

// Do calls work under the lock, if there is one.
func (l Lock) Do(work func()) {
	if l == nil {
		work()
		return
	}
	l(work)
}

// OnceValue is sync.OnceValue for work that may open a library.
func OnceValue[T any](l Lock, work func() T) func() T {
	once := sync.OnceValue(work)
	var done atomic.Bool
	return func() T {
		if !done.Load() {
			l.Do(func() { once() })
			done.Store(true)
		}
		return once()
	}
}
