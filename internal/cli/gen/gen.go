// Package gen implements zeoffload gen, which compiles kernels and writes the Go that loads and launches them:
//
//	kernel void shift(global Point *points, float by)
//	    =>
//	func (ks *Kernels) Shift(queue *device.Queue, grid device.Grid, points device.Buffer[Point], by float32) error
//
// It works in four steps, each in a file of its own:
//
//	compile.go   clang compiles each source twice: to SPIR-V, and to LLVM IR for its debug information
//	bind.go      each kernel and global of the linked SPIR-V gets its types from that information (types.go, records.go)
//	check.go     those types must agree with the SPIR-V's own layout
//	print.go     a template writes the Go
package gen

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
)

// Options are the choices that shape the Go.
type Options struct {
	Package   string
	Name      string   // of the type that has a method for each kernel
	Prefix    string   // of the names of the other types and of constants
	ImageFile string   // to embed, in the folder of the Go file
	Skip      []string // kernels and globals to leave out, by their names in the source
}

// Check reports an option that is not a name in Go.
func (o *Options) Check() error {
	for _, option := range [][2]string{{"package", o.Package}, {"name", o.Name}, {"prefix", o.Prefix + "X"}} {
		if !token.IsIdentifier(option[1]) || option[1][0] == '_' {
			return fmt.Errorf("the %s must be an identifier of Go that starts with a letter", option[0])
		}
	}
	if types.Universe.Lookup(o.Name) != nil || slices.Contains(usedInFile, o.Name) {
		return fmt.Errorf("the Go file needs the name %s for something else; choose another --name", o.Name)
	}
	return nil
}

// Go returns the source of the Go file.
func (p *Program) Go(o Options) ([]byte, error) {
	f, err := bind(p, o)
	if err != nil {
		return nil, err
	}
	return f.print()
}
