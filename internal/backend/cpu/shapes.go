package cpu

// A kernel that requires no size of group is built for long rows. In groups of 8 by 8, half of 16 lanes would be idle.
// So the first large launch with such a shape builds the kernel again for just that shape, as a binary of its own.

import (
	"errors"
	"sync"
	"time"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
)

const (
	// leastReshaped is the fewest work-items for which a launch is worth a build.
	leastReshaped = 1 << 12
	// mostShapes bounds the builds for one module, in case a program tries every shape.
	mostShapes = 32
	// patience is how long a launch waits for the dynamic loader. The thread that holds the loader's lock
	// may be in a library's constructor, and waiting for this very launch.
	patience = 100 * time.Millisecond
)

// shapes has a module's kernels as they have been built for particular shapes.
type shapes struct {
	mu        sync.Mutex
	libraries map[compiler.Shape]*exec.Library // nil for one that isn't ready, or that failed
	isClosed  bool
}

// codeFor returns the code to launch in place of l's. That is l's own, if there is none better.
// A build that fails is no error, as the results are the same without it.
func (k *kernel) codeFor(l *exec.Launch) *exec.Kernel {
	if !l.HasNarrowRows() || !k.module.binary.CanReshape() {
		return k.code
	}
	items := 1.0
	for d := range l.Groups {
		items *= float64(l.Groups[d]) * float64(l.GroupSize[d])
	}
	s, shape := &k.module.shapes, compiler.Shape{Kernel: k.index, GroupSize: l.GroupSize}
	if items >= leastReshaped && s.claim(shape) {
		s.build(k.module.binary, shape)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if library := s.libraries[shape]; library != nil {
		return &library.Kernels[0]
	}
	return k.code
}

// claim reports whether the caller is the one to build a shape.
func (s *shapes) claim(shape compiler.Shape) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isClaimed := s.libraries[shape]; isClaimed || len(s.libraries) == mostShapes {
		return false
	}
	if s.libraries == nil {
		s.libraries = map[compiler.Shape]*exec.Library{}
	}
	s.libraries[shape] = nil
	return true
}

func (s *shapes) build(module *compiler.Binary, shape compiler.Shape) {
	binary, err := module.ForShape(shape)
	if err != nil {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if library, err := exec.Load(binary.Object); err == nil && !s.add(shape, library) {
			_ = library.Close() // the module is gone, and with it anyone to tell
		}
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}

// add reports whether it has kept a library, which it doesn't once the module is closed.
func (s *shapes) add(shape compiler.Shape, library *exec.Library) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isClosed {
		s.libraries[shape] = library
	}
	return !s.isClosed
}

func (s *shapes) close() (err error) {
	s.mu.Lock()
	libraries := s.libraries
	s.libraries = nil
	s.isClosed = true
	s.mu.Unlock()
	for _, library := range libraries {
		if library != nil {
			err = errors.Join(err, library.Close())
		}
	}
	return err
}
