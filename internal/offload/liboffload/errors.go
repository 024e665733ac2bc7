package liboffload

import (
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/device"
)

// Code is an ol_errc_t.
type Code uint32

// The codes that this library returns.
const (
	Unknown            Code = 1
	InvalidBinary      Code = 3
	InvalidNullPointer Code = 4
	InvalidArgument    Code = 5
	NotFound           Code = 6
	OutOfResources     Code = 7
	InvalidSize        Code = 8
	InvalidEnumeration Code = 9
	Unsupported        Code = 13
	CompileFailure     Code = 15
	LinkFailure        Code = 16
	BackendFailure     Code = 17
	Uninitialized      Code = 18
	InvalidNullHandle  Code = 19
	InvalidPlatform    Code = 20
	InvalidDevice      Code = 21
	InvalidQueue       Code = 22
	InvalidEvent       Code = 23
	SymbolKind         Code = 24
)

// coded is an error with an explicit Code.
type coded struct {
	code Code
	text string
}

func (e *coded) Error() string { return e.text }

func errorf(code Code, format string, args ...any) error {
	return &coded{code, fmt.Sprintf(format, args...)}
}

// CodeOf returns the code for an error that this package returned.
func CodeOf(err error) Code {
	if own, ok := errors.AsType[*coded](err); ok {
		return own.code
	}
	build, isBuild := errors.AsType[*device.BuildError](err)
	_, fromDriver := errors.AsType[device.Result](err)
	switch {
	case errors.Is(err, device.ErrOutOfResources):
		return OutOfResources
	case isBuild && len(build.Unresolved) > 0:
		return LinkFailure
	case isBuild:
		return CompileFailure
	case errors.Is(err, device.ErrInvalidBinary):
		return InvalidBinary
	case errors.Is(err, device.ErrNotFound):
		return NotFound
	case errors.Is(err, device.ErrInvalidArgument), errors.Is(err, device.ErrClosed):
		return InvalidArgument
	case fromDriver:
		return BackendFailure
	}
	return Unknown
}

// notNull checks that a pointer parameter is not null.
func notNull[T any](name string, pointer *T) error {
	if pointer == nil {
		return errorf(InvalidNullPointer, "%s is null", name)
	}
	return nil
}
