// Package loaderlock orders the C libraries' locks after the dynamic loader's.
//
// A shared library's constructor runs under the loader's lock, and may offload.
// If another thread held a lock of ours while it waited in dlopen, each would
// wait for the other. So brief work that may reach dlopen takes the loader's lock first.
// Long work doesn't, as it would hold up every dlsym and exit; see Acquire.
package loaderlock

import (
	"sync"
	"sync/atomic"
	"time"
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

// Acquire sends to a semaphore whose holder may call dlopen, and reports whether it did.
// It gives up if the semaphore is full and this thread may be holding the loader's lock.
// No call tells that, but a lock that another thread can take is not held by this one.
func (l Lock) Acquire(semaphore chan<- struct{}) bool {
	select {
	case semaphore <- struct{}{}:
		return true
	default:
	}
	const patience = 100 * time.Millisecond
	taken := make(chan struct{})
	go l.Do(func() { close(taken) })
	select {
	case semaphore <- struct{}{}:
	case <-taken:
		semaphore <- struct{}{}
	case <-time.After(patience):
		return false
	}
	return true
}

// OnceValue is sync.OnceValue for work that may open a library.
func OnceValue[T any](l Lock, work func() T) func() T {
	var once sync.Once
	var value T
	var done atomic.Bool
	return func() T {
		if !done.Load() {
			l.Do(func() { once.Do(func() { value = work() }) })
			done.Store(true)
		}
		return value
	}
}
