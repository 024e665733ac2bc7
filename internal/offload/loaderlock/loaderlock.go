// Package loaderlock prevents deadlocks between our locks and the dynamic loader's.
//
// A shared library's constructor runs with the loader's lock held, and may offload. That
// can deadlock with a thread that calls dlopen while it holds one of our locks:
//
//	thread 1: holds the loader's lock, in a constructor; waits for our lock
//	thread 2: holds our lock; waits in dlopen for the loader's lock
//
// So short work that may call dlopen takes the loader's lock first; see Do and OnceValue.
// Long work, such as a build, must not, as it would block every dlsym and exit in the
// process. It uses Acquire, which gives up on our lock when waiting might deadlock.
package loaderlock

import (
	"sync"
	"sync/atomic"
	"time"
)

// Lock calls work on the calling thread, with the loader's lock held.
// It is nil in a process where no library constructor can call us.
type Lock func(work func())

// Do calls work under the lock, if there is one.
func (l Lock) Do(work func()) {
	if l == nil {
		work()
		return
	}
	l(work)
}

// Acquire takes a semaphore whose holder may call dlopen, and reports whether it succeeded.
// It gives up if the semaphore is taken and this thread may be holding the loader's lock.
//
// No function tells whether this thread holds that lock. So Acquire has another thread try
// to take it. If that succeeds soon, this thread can't be the holder, and it is safe to wait.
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

// OnceValue is sync.OnceValue for work that may call dlopen. It takes the loader's lock before its own.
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
