// Package image finds the device images in a file. It reads raw SPIR-V, LLVM's offload containers, clang's
// offload bundles, the host binaries of OpenMP, HIP and SYCL programs, and drivers' native binaries.
//
//	images, err := image.ReadFile("program")   // an OpenMP executable, say
//	fmt.Println(images[0].Kernels)
//
// An Image is plain data. The package never touches a device and runs none of a file's code, so it can be used
// to inspect a file before loading it.
package image

import (
	"fmt"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/infile"
)

// ErrInvalidBinary matches every error about a file's contents.
var ErrInvalidBinary = errkind.ErrInvalidBinary

// Format is the encoding of an image's code.
type Format string

// The formats.
const (
	SPIRV  Format = "SPIR-V"
	Native Format = "native" // one driver's own binary
)

// Image is the code for one device, in the form that a driver accepts.
type Image struct {
	// Data is the code. SPIR-V is always little-endian here, whatever the file's byte order. Data may share memory
	// with the bytes given to Parse.
	Data   []byte
	Format Format
	// Description names the version of SPIR-V, or the kind of native binary.
	Description string
	// Containers are the layers that held the image, outermost first.
	Containers []string
	// Member is the name of the archive member that held the image, or "" if there was no archive. For nested
	// archives it is the innermost member. Names need not be unique.
	Member string

	// Triple is the container's target triple. For bare SPIR-V it is "spirv64".
	Triple, Arch                string
	CompileOptions, LinkOptions string

	// The lists below are in the image's own order.
	Kernels   []Kernel
	Globals   []Global
	Functions []string // exported
	Imports   []string
	// Stripped is set for a native binary with neither a symbol table nor its
	// SPIR-V: it may have globals, but their names are unknown.
	Stripped bool
}

// Kernel is an entry point.
type Kernel struct {
	Name string
	// Params is nil if the image doesn't describe the parameters, as in a native binary without its SPIR-V. It is
	// empty, but not nil, for a kernel with no parameters.
	Params []Param
}

// Param is a kernel's parameter.
type Param struct {
	Name string // "" unless the compiler kept it
	Type string // such as "i32", "f32x4" or "global i8*"; integers have no sign
	Kind ParamKind
	Size int // in bytes
	// Declared is the type as the source spells it, such as "global const uint*". It is "" unless the compiler kept it.
	Declared string
}

// ParamKind says what the host passes for a parameter.
type ParamKind string

// The kinds of parameter.
const (
	Integer     ParamKind = "integer"
	Float       ParamKind = "float"
	Pointer     ParamKind = "pointer"
	Local       ParamKind = "local"     // the size of a block of work-group memory
	Composite   ParamKind = "composite" // a vector or a structure, by value
	ImageObject ParamKind = "image"
	Sampler     ParamKind = "sampler"
	Opaque      ParamKind = "opaque" // a pipe, a device queue or another type that no host can pass
)

// Global is an exported variable.
type Global struct {
	Name string
	Type string // "" where the image doesn't say
	Size int    // in bytes
}

// GlobalNames lists the names of the image's globals, in its own order.
func (img *Image) GlobalNames() []string {
	names := make([]string, len(img.Globals))
	for i, g := range img.Globals {
		names[i] = g.Name
	}
	return names
}

// ReadFile returns the device images in a file or a pipe of up to 4 GiB; see Parse.
// It also reads a thin archive, by opening the files that the archive names.
func ReadFile(path string) ([]*Image, error) {
	data, err := infile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	images, err := parseFile(data, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return images, nil
}

func invalidf(format string, args ...any) error {
	return errkind.Errorf(ErrInvalidBinary, format, args...)
}
