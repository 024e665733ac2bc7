package exec

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

// Workers returns the number of threads that run one launch. That is the number of cores that the process may
// use, given its affinity, its cgroup's quota and GOMAXPROCS.
var Workers = sync.OnceValue(func() int { return min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) })

// pool provides helper goroutines for the thread that runs a launch. That thread starts work at once and never
// waits for a helper to start, so a short launch finishes before any helper wakes. A helper with no work spins
// briefly and then exits, so an idle pool costs nothing.
type pool struct {
	mu       sync.Mutex
	left     sync.Cond // signalled when a helper leaves a launch
	open     []*Launch // the launches with a share that no worker has started
	anyOpen  atomic.Bool
	helpers  int
	sleepers atomic.Int32
}

var workers = func() *pool {
	p := &pool{}
	p.left.L = &p.mu
	return p
}()

// run runs a launch on this thread and on any helpers that join, and waits for those helpers.
func (p *pool) run(l *Launch) {
	p.mu.Lock()
	l.joined = 1
	p.open = append(p.open, l)
	p.anyOpen.Store(true)
	for ; p.helpers < len(l.shares)-1; p.helpers++ {
		go p.help()
	}
	p.mu.Unlock()

	l.work(0)

	p.mu.Lock()
	p.close(l)
	p.mu.Unlock()
	if spin.Until(func() bool { return l.helping.Load() == 0 }) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sleepers.Add(1)
	defer p.sleepers.Add(-1)
	for l.helping.Load() > 0 {
		p.left.Wait()
	}
}

// close stops further helpers from joining a launch. It needs p.mu.
func (p *pool) close(l *Launch) {
	if i := slices.Index(p.open, l); i >= 0 {
		p.open = slices.Delete(p.open, i, i+1)
		p.anyOpen.Store(len(p.open) > 0)
	}
}

// help is a helper's loop.
func (p *pool) help() {
	for {
		found := spin.Until(p.anyOpen.Load)
		p.mu.Lock()
		if len(p.open) == 0 {
			if !found {
				p.helpers--
				p.mu.Unlock()
				return
			}
			p.mu.Unlock()
			continue
		}
		l := p.open[0]
		own := l.joined
		l.joined++
		if l.joined == len(l.shares) {
			p.close(l)
		}
		l.helping.Add(1)
		p.mu.Unlock()

		l.work(own)

		l.helping.Add(-1)
		if p.sleepers.Load() > 0 {
			p.mu.Lock()
			p.left.Broadcast()
			p.mu.Unlock()
		}
	}
}
