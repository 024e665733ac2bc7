package device

import (
	"reflect"
	"sync"
	"unsafe"
)

// Scalar is a number that the host and the device lay out alike.
type Scalar interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Plain is a type whose bytes can be copied to and from a device: a number, a bool, or an array
// or a structure of those. It is copied as Go lays it out, so a structure must have the padding
// that the kernel's has; zeoffload gen writes such structures.
//
// A constraint can't say "has no pointers". So the compiler refuses only slices, maps and functions.
// A type with a pointer, a string, an interface or a channel in it is refused at run time,
// with an error that matches ErrInvalidArgument.
type Plain interface{ comparable }

func sizeOf[T Plain]() int { return int(unsafe.Sizeof(*new(T))) }

// verdicts maps each reflect.Type that checkPlain has examined to its error, or to nil.
var verdicts sync.Map

// checkPlain returns an error if T has pointers, or no bytes.
func checkPlain[T Plain]() error {
	t := reflect.TypeFor[T]()
	if isNumber(t.Kind()) {
		return nil
	}
	verdict, known := verdicts.Load(t)
	if !known {
		verdict = examine(t)
		verdicts.Store(t, verdict)
	}
	err, _ := verdict.(error)
	return err
}

// isNumber counts a bool as a number.
func isNumber(k reflect.Kind) bool { return reflect.Bool <= k && k <= reflect.Complex128 }

func examine(t reflect.Type) error {
	switch path, part := findPointer(t); {
	case part == t:
		return invalidf("the type %v can't be copied to or from a device, as it points into Go's memory", t)
	case part != nil:
		return invalidf("the type %v can't be copied to or from a device, as its %s, of type %v, points into Go's memory", t, path, part)
	case t.Size() == 0:
		return invalidf("the type %v has no bytes", t)
	}
	return nil
}

// findPointer returns the first part of a type that holds a pointer, and the path to it, such as ".Items[0].Name".
// The part is nil if there is none.
func findPointer(t reflect.Type) (path string, part reflect.Type) {
	switch {
	case isNumber(t.Kind()):
		return "", nil
	case t.Kind() == reflect.Array:
		path, part = findPointer(t.Elem())
		return "[0]" + path, part
	case t.Kind() != reflect.Struct:
		return "", t
	}
	for field := range t.Fields() {
		if path, part := findPointer(field.Type); part != nil {
			return "." + field.Name + path, part
		}
	}
	return "", nil
}
