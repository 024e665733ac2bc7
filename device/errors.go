package device

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// The kinds of failure, for errors.Is. Where two packages of this module have
// a variable of one name, it is the same value.
var (
	ErrInvalidBinary   = errkind.ErrInvalidBinary
	ErrOutOfResources  = errkind.ErrOutOfResources
	ErrInvalidArgument = errkind.ErrInvalidArgument
	ErrNotFound        = errkind.ErrNotFound // no such kernel, global or device
	ErrClosed          = errkind.ErrClosed   // also for memory that was freed
)

// Result is the ze_result_t of a failed Level Zero call, for errors.As.
type Result = spec.Result

// BuildError is a module, or one kernel of it, that the driver could not build or load.
type BuildError struct {
	Log string // the driver's whole log of the build or the link
	// Unresolved lists the imports that nothing supplies, demangled.
	Unresolved []string
	Err        error
}

// Error shows the start of the log.
func (e *BuildError) Error() string {
	const shown = 10
	if len(e.Unresolved) > 0 {
		return fmt.Sprintf("link: unresolved imports: %s (%v)", strings.Join(e.Unresolved, ", "), e.Err)
	}
	if e.Log == "" {
		return "build: " + e.Err.Error()
	}
	lines := strings.Split(e.Log, "\n")
	if len(lines) > shown {
		lines = append(lines[:shown], fmt.Sprintf("… and %d more lines", len(lines)-shown))
	}
	return fmt.Sprintf("build: %s (%v)", strings.Join(lines, "\n\t"), e.Err)
}

func (e *BuildError) Unwrap() error { return e.Err }

func invalidf(format string, args ...any) error {
	return errkind.Errorf(ErrInvalidArgument, format, args...)
}

// during prefixes an error with what was being done. It returns nil for nil.
func during(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

// both is errors.Join for two related errors, but it keeps the message on one line.
func both(first, second error) error {
	switch {
	case second == nil:
		return first
	case first == nil:
		return second
	}
	return fmt.Errorf("%w: %w", first, second)
}
