package exec

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

// Workers is the number of threads that run one launch: the cores that the
// process may use, by its affinity, its cgroup's quota and GOMAXPROCS.
var Workers = sync.OnceValue(func() int { return min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) })

// pool lends helpers to the thread that runs a launch. That thread never waits
// for a helper to start, so a short launch is over before one has woken. A
// helper looks for more work for a moment and then ends, so an idle pool costs
// nothing.
type pool struct {
	mu       sync.Mutex
	left     sync.Cond // a helper has left a launch
	open     []*Launch // those with a share that no worker has started on
	anyOpen  atomic.Bool
	helpers  int
	sleepers atomic.Int32
}

var workers = func() *pool {
	p := &pool{}
	p.left.L = &p.mu
	return p
}()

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

func (p *pool) close(l *Launch) {
	if i := slices.Index(p.open, l); i >= 0 {
		p.open = slices.Delete(p.open, i, i+1)
		p.anyOpen.Store(len(p.open) > 0)
	}
}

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
