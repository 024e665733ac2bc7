package omptarget

import (
	"fmt"
	"strings"
	"structs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file mirrors the structures that clang and its linker wrapper put in a program. An
// address is held as a uint64, because it may be a plain number, or point at unmapped memory.

// Descriptor is __tgt_bin_desc: the images of one executable or shared library.
type Descriptor struct {
	_                   structs.HostLayout
	imageCount          int32
	images              *deviceImage
	entries, entriesEnd uint64
}

// deviceImage is __tgt_device_image.
type deviceImage struct {
	_          structs.HostLayout
	start, end uint64
	_          [2]uint64
}

// hostEntry is __tgt_offload_entry.
type hostEntry struct {
	_             structs.HostLayout
	reserved      uint64
	version, kind uint16
	flags         uint32
	address       uint64
	name          *byte
	size, data    uint64
	_             uint64
}

const (
	kindOpenMP = 1 // a hostEntry's kind

	// The flags of a hostEntry.
	entryIndirect = 0x08
	entryRequires = 0x10
	entryVTable   = 0x20

	// The clauses of a requires directive, in the data of an entry with entryRequires.
	requiresReverseOffload = 0x2
	requiresUnifiedAddress = 0x4
	requiresSharedMemory   = 0x8
)

// Location is ident_t: the place of a construct in the source.
type Location struct {
	_    structs.HostLayout
	_    [4]int32
	text *byte // ";file;function;line;column;;"
}

// Clauses holds the parallel arrays that describe a construct's list items.
type Clauses struct {
	_             structs.HostLayout
	Bases, Begins *uint64
	Sizes, Types  *uint64
	Names         **byte          // or nil
	Mappers       *unsafe.Pointer // or nil
}

// KernelArgs is __tgt_kernel_arguments.
type KernelArgs struct {
	_                structs.HostLayout
	version, count   uint32
	clauses          Clauses
	tripCount, flags uint64
	teams, threads   [3]uint32
	dynamicSize      uint32
}

// The versions of KernelArgs differ in where a kernel takes its launch environment.
const (
	versionEnvironmentFirst = 3 // clang 22
	versionEnvironmentLast  = 4 // the clauses end with a slot for it
	versionNewest           = 5 // clang 23
)

// Item is one list item of a construct's clauses, or one that a user-defined mapper produces.
// For map(a[2:3]), base is a, begin is &a[2], and size is that of three elements.
type Item struct {
	_                 structs.HostLayout
	base, begin, size uint64
	kind              mapType
	name              *byte // ";name;file;line;column;;" where the program was built with -g
}

func (it *Item) end() uint64 { return it.begin + it.size }

// is reports whether the item's map type has any of the bits.
func (it *Item) is(bits mapType) bool { return it.kind&bits != 0 }

func (it *Item) String() string {
	text := fmt.Sprintf("%d bytes at %#x", it.size, it.begin)
	if name := variableName(it.name); name != unknown {
		return name + " (" + text + ")"
	}
	return text
}

// mapType is the flags of a list item, as in LLVM's tgt_map_type.
type mapType uint64

const (
	mapTo         mapType = 0x1
	mapFrom       mapType = 0x2
	mapAlways     mapType = 0x4
	mapDelete     mapType = 0x8
	mapPointee    mapType = 0x10 // the base is the address of a pointer to attach
	mapParameter  mapType = 0x20
	mapReturn     mapType = 0x40 // use_device_ptr or use_device_addr
	mapPrivate    mapType = 0x80
	mapLiteral    mapType = 0x100
	mapImplicit   mapType = 0x200
	mapClose      mapType = 0x400
	mapPresent    mapType = 0x1000
	mapHold       mapType = 0x2000
	mapAttach     mapType = 0x4000 // only attach the pointer at the base
	mapNullify    mapType = 0x8000
	mapStrided    mapType = 1 << 44
	memberOfShift         = 48

	// An item with all of these bits is a pointer or a reference that a lambda has captured.
	mapCapture = mapPointee | mapLiteral | mapImplicit
)

const wordSize = 8

// hostAt returns a pointer to the host program's memory at an address.
func hostAt[T any](address uint64) *T { return (*T)(unsafe.Add(nil, address)) }

func hostBytes(address, size uint64) []byte { return unsafe.Slice(hostAt[byte](address), size) }

const unknown = "unknown"

// splitSource takes apart clang's ";first;second;line;column;;". Text in any other form,
// such as a variable's plain name, is returned as first.
func splitSource(text *byte) (first, second, position string) {
	whole := unix.BytePtrToString(text)
	fields := strings.Split(strings.TrimSuffix(whole, ";;"), ";")
	switch n := len(fields); {
	case n >= 5 && fields[0] == "":
		return strings.Join(fields[1:n-3], ";"), fields[n-3], fields[n-2] + ":" + fields[n-1]
	case whole != "":
		return whole, unknown, "0:0"
	}
	return unknown, unknown, "0:0"
}

func variableName(text *byte) string {
	name, _, _ := splitSource(text)
	return name
}

func (l *Location) String() string {
	if l == nil {
		return unknown + ":0:0"
	}
	file, _, position := splitSource(l.text)
	return file + ":" + position
}

// wrapError adds a construct's source location to its error.
func (l *Location) wrapError(err error) error {
	if err == nil {
		return nil
	}
	if where := l.String(); !strings.HasPrefix(where, unknown+":") {
		return fmt.Errorf("%s: %w", where, err)
	}
	return fmt.Errorf("%w\n\t(compile with -g for the names of variables and the source line)", err)
}
