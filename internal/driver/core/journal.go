package core

// What the driver tells zeoffload exec; see package journal.

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/support/journal"
)

// noteFault leaves out an abort, which the client has asked for.
func noteFault(err error) {
	if !errors.Is(err, errAborted) {
		journal.Note(journal.Fault, err.Error())
	}
}

// readableName is the kernel's name for a report.
func (k *Kernel) readableName() string { return cxxname.Kernel(k.entry.Name) }

// sliceDetails has the keys of the timelines of zeoffload run.
type sliceDetails struct {
	Bytes     int    `json:"bytes,omitempty"`
	Groups    string `json:"groups,omitempty"`
	GroupSize string `json:"group_size,omitempty"`
}

func spellSize(size [3]uint32) string { return fmt.Sprintf("%d,%d,%d", size[0], size[1], size[2]) }

// trace puts a command that has just ended on its engine's track.
func (c *command) trace(start time.Time) {
	s := journal.Slice{Queue: uintptr(unsafe.Pointer(c.engine)), Category: "copy", Start: start, Duration: time.Since(start)}
	details := sliceDetails{Bytes: c.size}
	switch {
	case c.kernel != nil:
		s.Category = "launch"
		s.Name = c.kernel.readableName()
		details.Groups = spellSize(c.launch.Groups)
		details.GroupSize = spellSize(c.launch.GroupSize)
	case c.filled > 0:
		s.Name = "fill"
		details.Bytes = c.filled
	case c.size > 0, c.write != nil && c.src != 0:
		s.Name = "copy"
	case c.write != nil:
		s.Name = "write"
	default: // a barrier, or a command for events
		return
	}
	journal.Trace(s, details)
}

// traceBuild puts a build or a link that has just ended on the track of the client's thread.
func traceBuild(name string, size int, start time.Time) {
	if journal.IsTracing() {
		s := journal.Slice{Thread: unix.Gettid(), Category: "build", Name: name, Start: start, Duration: time.Since(start)}
		journal.Trace(s, sliceDetails{Bytes: size})
	}
}
