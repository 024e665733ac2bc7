package profile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/support/journal"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// LLVM's variables.
const (
	fileVariable        = "LIBOMPTARGET_PROFILE"
	granularityVariable = "LIBOMPTARGET_PROFILE_GRANULARITY"
)

// Profile is an Observer that keeps a timeline, a table or both. It also adds to the timeline of zeoffload exec.
type Profile struct {
	mu       sync.Mutex
	timeline *timeline // or nil
	table    *table    // or nil
}

// FromEnvironment starts the profile that the environment variables ask for. It returns nil if they ask for none.
func FromEnvironment() (*Profile, error) {
	p := &Profile{}
	if settings.Current().Profile {
		p.table = newTable()
	}
	if path := strings.TrimSpace(os.Getenv(fileVariable)); path != "" {
		granularity, err := readGranularity()
		if err != nil {
			return nil, err
		}
		file, err := createUnshared(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", fileVariable, err)
		}
		p.timeline = newTimeline(file, granularity)
	}
	if p.table == nil && p.timeline == nil && !journal.IsTracing() {
		return nil, nil
	}
	return p, nil
}

func readGranularity() (time.Duration, error) {
	text := strings.TrimSpace(os.Getenv(granularityVariable))
	if text == "" {
		return 0, nil
	}
	microseconds, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%s is %q; expected a whole number of microseconds", granularityVariable, text)
	}
	return time.Duration(microseconds) * time.Microsecond, nil
}

// Begin does nothing, as an event that has ended says when it began.
func (p *Profile) Begin(*Event) {}

// End records an event.
func (p *Profile) End(e *Event) {
	if journal.IsTracing() {
		title, args := describe(e)
		journal.Trace(journal.Slice{Thread: unix.Gettid(), Category: "openmp", Name: title, Start: e.Start, Duration: e.Duration}, args)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timeline != nil {
		p.timeline.add(e)
	}
	if p.table != nil {
		p.table.add(e)
	}
}

// Finish completes the timeline's file, and prints the table to w. Later events and later calls are ignored.
func (p *Profile) Finish(w io.Writer) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timeline != nil {
		if closeErr := p.timeline.close(); closeErr != nil {
			err = fmt.Errorf("%s: the timeline is incomplete: %w", fileVariable, closeErr)
		}
	}
	if p.table != nil {
		_, printErr := io.WriteString(w, p.table.String()) // in one write, as MPI ranks share the stream
		err = errors.Join(err, printErr)
	}
	p.timeline = nil
	p.table = nil
	return err
}
