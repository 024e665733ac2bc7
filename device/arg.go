package device

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/zeoffload/zeoffload/image"
)

// Arg is an argument of a launch. Make one with Value, Pointer, Local or Raw, or with the Arg method of an ImageObject or a Sampler.
type Arg struct {
	kind   image.ParamKind
	size   int
	bits   uint64 // of a pointer, or of a value that fits
	raw    []byte
	memory Memory
	image  *imageObject
}

// untyped is the kind of a Raw argument.
const untyped image.ParamKind = "raw"

// refused is the kind of an argument that can't be passed, such as a Value whose type is not Plain. Its raw has the reason.
const refused image.ParamKind = "refused"

// Value passes a number, whose type must match the parameter's but for its sign. It also passes
// an array for a vector, or a structure; their size must match the parameter's.
// For a value of more than 8 bytes it allocates a copy, which Raw and generated code don't.
func Value[T Plain](v T) Arg {
	a := Arg{kind: image.Composite, size: sizeOf[T]()}
	switch kind := reflect.TypeFor[T]().Kind(); {
	case reflect.Bool <= kind && kind <= reflect.Uintptr:
		a.kind = image.Integer
	case kind == reflect.Float32 || kind == reflect.Float64:
		a.kind = image.Float
	default:
		if err := checkPlain[T](); err != nil {
			return Arg{kind: refused, raw: []byte(err.Error())}
		}
	}
	value := unsafe.Slice((*byte)(unsafe.Pointer(&v)), a.size)
	if a.size > int(unsafe.Sizeof(a.bits)) {
		a.raw = make([]byte, a.size)
		copy(a.raw, value)
		return a
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&a.bits)), a.size), value)
	return a
}

// Pointer passes the address of memory. The zero Memory is a null pointer.
func Pointer(m Memory) Arg { return Arg{kind: image.Pointer, size: 8, bits: m.address, memory: m} }

// Local passes a pointer to size bytes of each group's own work-group memory.
func Local(size int) Arg { return Arg{kind: image.Local, size: size} }

// Raw passes a value of any type as its bytes, such as a vector or a structure.
// The launch copies them.
func Raw(value []byte) Arg { return Arg{kind: untyped, size: len(value), raw: value} }

// describe names the argument's type, for an error.
func (a *Arg) describe() string {
	switch a.kind {
	case image.Integer:
		return fmt.Sprintf("i%d", 8*a.size)
	case image.Float:
		return fmt.Sprintf("f%d", 8*a.size)
	case image.Pointer:
		return "a pointer"
	case image.Local:
		return "work-group memory"
	case image.ImageObject:
		return "an " + string(a.image.desc.Type)
	case image.Sampler:
		return "a sampler"
	case image.Composite:
		return fmt.Sprintf("an array or a structure of %d bytes", a.size)
	}
	return fmt.Sprintf("%d raw bytes", a.size)
}

// fits reports whether the argument's kind and size suit a parameter.
func (a *Arg) fits(p *image.Param) bool {
	switch {
	case a.kind == image.Local || p.Kind == image.Local || a.kind == image.Sampler:
		return a.kind == p.Kind
	case a.image != nil:
		return a.kind == p.Kind && a.image.suits(p)
	}
	// A number may be passed for a structure of the same size, which presumably wraps one.
	return a.size == p.Size && (a.kind == p.Kind || a.kind == untyped || p.Kind == image.Composite)
}

func (k *Kernel) checkArgs(args []Arg) error {
	if len(args) != k.properties.Args {
		return invalidf("the kernel takes %d arguments, but got %d", k.properties.Args, len(args))
	}
	d := k.module.device
	local := k.properties.LocalSize
	for i := range args {
		switch a := &args[i]; {
		case a.kind == "":
			return invalidf("argument %d is the zero Arg", i)
		case a.kind == refused:
			return invalidf("argument %d: %s", i, a.raw)
		case k.params != nil && !a.fits(&k.params[i]):
			return invalidf("argument %d: the kernel takes %s (%d bytes), but got %s", i, k.params[i].Type, k.params[i].Size, a.describe())
		case a.kind == image.Local:
			local += uint64(a.size)
			if a.size <= 0 || local > d.adapter.limits.MaxLocal {
				return invalidf("argument %d: %d bytes of work-group memory; the device has from 1 to %d in all", i, a.size, d.adapter.limits.MaxLocal)
			}
		case a.image != nil:
			if err := (ImageObject{whole: a.image}).checkUsable(d); err != nil {
				return fmt.Errorf("argument %d: %w", i, err)
			}
		case a.kind == image.Sampler:
			if err := d.samplers.create(d.context, a.bits); err != nil {
				return fmt.Errorf("argument %d: %w", i, err)
			}
		case a.memory.device != nil:
			if err := a.memory.checkUsable(d); err != nil {
				return fmt.Errorf("argument %d: %w", i, err)
			}
		}
	}
	return nil
}

// sentArg is the value that the driver's kernel object holds for a parameter. A driver ties a
// pointer to its allocation, so a new allocation at the same address counts as a different value.
type sentArg struct {
	size       int
	bits       uint64
	allocation *allocation
	isNull     bool
}

// isNull reports whether an argument is a null pointer, and not a structure that wraps one.
func (k *Kernel) isNull(i int, a *Arg) bool {
	switch {
	case a.bits != 0:
		return false
	case k.params == nil:
		return a.kind == image.Pointer
	}
	return k.params[i].Kind == image.Pointer && (a.kind == image.Pointer || binary.NativeEndian.Uint64(a.raw) == 0)
}

// send adds argument i to the next launch, unless the driver's kernel object has that value already.
func (k *Kernel) send(i int, a *Arg) {
	now := sentArg{a.size, a.bits, a.memory.allocation, k.isNull(i, a)}
	switch {
	case now.isNull:
		if !k.sent[i].isNull {
			k.launch.SetNull(i)
		}
	case a.kind == untyped || a.raw != nil:
		k.launch.SetValue(i, a.raw)
		now = sentArg{}
	case a.kind == image.Sampler || a.kind == image.ImageObject:
		handle := a.bits
		if a.kind == image.Sampler {
			handle = k.module.device.samplers.handle(a.bits)
		}
		k.launch.SetValue(i, unsafe.Slice((*byte)(unsafe.Pointer(&handle)), a.size))
		now = sentArg{} // a driver may use a handle again
	case now == k.sent[i] && (a.memory.device == nil || now.allocation != nil):
		// Unchanged. A pointer whose allocation is unknown can't be compared, and is sent every time.
	case a.kind == image.Local:
		k.launch.SetLocal(i, a.size)
	default:
		k.launch.SetValue(i, unsafe.Slice((*byte)(unsafe.Pointer(&a.bits)), a.size))
	}
	k.sent[i] = now
}
