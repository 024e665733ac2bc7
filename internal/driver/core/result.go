package core

import (
	"errors"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Short names for the results that many calls give.
const (
	errNullHandle  = spec.ResultErrorInvalidNullHandle
	errNullPointer = spec.ResultErrorInvalidNullPointer
	errArgument    = spec.ResultErrorInvalidArgument
	errSize        = spec.ResultErrorInvalidSize
	errEnumeration = spec.ResultErrorInvalidEnumeration
	errEvent       = spec.ResultErrorInvalidSynchronizationObject
	errUnsupported = spec.ResultErrorUnsupportedFeature
	errInUse       = spec.ResultErrorHandleObjectInUse
)

// described is a result with a reason, for zeDriverGetLastErrorDescription.
type described struct {
	result spec.Result
	reason error
}

func (d *described) Error() string { return d.reason.Error() }

// Because returns a result with the reason for it.
func Because(result spec.Result, reason error) error { return &described{result, reason} }

// Explain returns what a call that failed gives its caller. The description is empty if the result says it all.
func Explain(err error) (result spec.Result, description string) {
	if d, ok := errors.AsType[*described](err); ok {
		return d.result, err.Error()
	}
	if result, ok := errors.AsType[spec.Result](err); ok {
		return result, ""
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return errUnsupported, err.Error()
	}
	return spec.ResultErrorUnknown, err.Error()
}

// Enumerate answers a query that is asked twice: first with a count of zero,
// to learn how many items there are, and then with room for them.
func Enumerate[T comparable, N uint32 | uintptr](count *N, out *T, items []T) {
	if *count == 0 || out == nil {
		*count = N(len(items))
		return
	}
	*count = N(copy(unsafe.Slice(out, *count), items))
}

// cString returns text with the NUL that ends a string in C.
func cString(text string) []byte { return append([]byte(text), 0) }

func boolByte(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}
