package cpu

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/cpu/exec"
)

type commandKind int

const (
	barrier commandKind = iota
	memoryCopy
	launch
)

// command is one append to a list. One type serves every kind, so that it can be reused.
type command struct {
	list   *commandList
	kind   commandKind
	waits  []*event
	signal *event

	dst, src unsafe.Pointer
	size     int

	name   string
	launch exec.Launch
}

// Run implements stream.Command.
func (c *command) Run() {
	l, signal := c.list, c.signal
	for _, e := range c.waits {
		if _, failure := e.wait(forever); l.failure == nil {
			l.failure = failure
		}
	}
	if l.failure == nil {
		l.failure = c.perform()
	}
	l.recycle(c)
	if signal != nil {
		signal.set(l.failure)
		l.failure = nil
	}
}

func (c *command) perform() error {
	switch c.kind {
	case memoryCopy:
		return c.copyMemory()
	case launch:
		if err := c.launch.Run(); err != nil {
			return fmt.Errorf("kernel %q: %w", c.name, err)
		}
	}
	return nil
}

func (c *command) copyMemory() (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if _, fault := recover().(runtime.Error); fault {
			err = fmt.Errorf("copy of %d bytes from %p to %p: invalid memory access", c.size, c.src, c.dst)
		}
		c.dst, c.src = nil, nil
	}()
	copy(unsafe.Slice((*byte)(c.dst), c.size), unsafe.Slice((*byte)(c.src), c.size))
	return nil
}
