// Package errkind defines the kinds of failure that all layers share, so that one errors.Is test works
// whichever layer found the problem. The public packages export them under their own names.
//
//	err := errkind.Errorf(errkind.ErrNotFound, "no kernel %q", name)
//	errors.Is(err, plugin.ErrNotFound)   // true
package errkind

import (
	"errors"
	"fmt"
)

// The kinds.
var (
	ErrInvalidBinary   = errors.New("invalid binary")
	ErrOutOfResources  = errors.New("out of resources")
	ErrInvalidArgument = errors.New("invalid argument")
	ErrNotFound        = errors.New("not found")
	ErrClosed          = errors.New("use after close")
)

// Errorf is like fmt.Errorf, but its error also matches kind. The message doesn't include kind's text.
func Errorf(kind error, format string, args ...any) error {
	return &marked{kind, fmt.Errorf(format, args...)}
}

type marked struct{ kind, err error }

func (m *marked) Error() string        { return m.err.Error() }
func (m *marked) Unwrap() error        { return m.err }
func (m *marked) Is(target error) bool { return target == m.kind }
