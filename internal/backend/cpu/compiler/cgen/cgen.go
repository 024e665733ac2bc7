// Package cgen prints the compiler's IR as C, for the system's C compiler to finish.
//
// Each value becomes a variable, each block a label, and each instruction one line:
//
//	%2:i32 = add %1, 1:i32       v2 = (u32)v1 + ((u32)0x1ull);
//	jump b1(%2)                  { pv3 = v2; goto b1; }
//
// The headers in this folder are put in front of the files that need them. A large
// module is printed as several files, so that they can be compiled in parallel.
//
// Everything is named by number. The user's names may hold any bytes and may
// equal those of the C library, so none of them appears in the C.
package cgen

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

var (
	//go:embed prelude.h
	prelude string
	//go:embed maths.h
	maths string
	//go:embed simd.h
	simd string
	//go:embed check.h
	checks string
)

// Options describe the C to print.
type Options struct {
	Lanes int // of 32 bits, in a register
	Files int // how many are worth compiling at once; with zero, there is just one
	// Path is set in a build for a debugger. It is where the one file will be
	// kept, and each statement then gets its line in the user's source.
	Path string
	// VectorFunction returns the C library's symbol for a maths function on vectors, or "".
	VectorFunction func(name string, lanes, params int) string
}

// File is a translation unit.
type File struct {
	Text []byte
	// Cold is set if all of its code runs once, and so is not worth optimising.
	Cold bool
	// Bulky is set if it is a lot of vectorized code, which gains little from the C compiler's slower passes.
	Bulky bool
	// Maths is set if it needs the C library's maths functions.
	Maths bool
}

// Files returns the C for m, and the meaning of its lines if m has any.
func Files(m *ir.Module, options Options) (files []File, lines *abi.Lines) {
	addressTaken := m.Prune()
	table := newLineTable(m)
	for i, u := range partition(m, addressTaken, options) {
		options.Lanes = u.lanes
		p := &printer{
			module: m, options: options, addressTaken: addressTaken, lines: table,
			declared: map[string]bool{}, headers: map[string]bool{}, printed: map[*ir.Func]bool{},
		}
		files = append(files, File{p.file(u, i == 0), u.cold, u.isBulky(), p.callsMaths})
	}
	return files, table.result()
}

// code prints a unit's functions and entry points, and those of their callees that the file lacks.
func (p *printer) code(u *unit) {
	for _, f := range u.funcs {
		p.prototype(f)
		p.function(f)
	}
	for _, i := range u.kernels {
		p.entry(i, p.module.Kernels[i])
	}
	for i := 0; i < len(p.callees); i++ {
		p.function(p.callees[i])
	}
	p.callees = nil
}

func (p *printer) file(u *unit, withData bool) []byte {
	if withData {
		p.globals()
	}
	p.code(u)
	if u.coldTail != nil {
		p.printf("ZX_BEGIN_COLD\n")
		p.code(u.coldTail)
		p.printf("ZX_END_COLD\n")
	}
	if withData {
		p.library()
	}
	out := []byte(abi.Header + prelude)
	if n := p.options.Lanes; p.headers[simd] {
		lanes := func(count, first, step int) string {
			return numbers(count, func(l int) uint64 { return uint64(first + l*step) })
		}
		out = fmt.Appendf(out, "#define ZX_L %d\n#define ZX_EVERY_LANE %s\n#define ZX_EVEN_LANES %s\n#define ZX_ODD_LANES %s\n", n, lanes(n, 0, 1), lanes(n, 0, 2), lanes(n, 1, 2))
		out = fmt.Appendf(out, "#define ZX_HALF_0 %s\n#define ZX_HALF_1 %s\n", lanes(n/2, 0, 1), lanes(n/2, n/2, 1))
	}
	for _, header := range []string{maths, simd, checks} {
		if p.headers[header] {
			out = append(out, header...)
		}
	}
	return p.locate(slices.Concat(out, p.types.Bytes(), p.body.Bytes()))
}

// GlobalName is the symbol of a global in the compiled code.
func GlobalName(g *ir.Global) string { return fmt.Sprintf("g%d", g.ID) }

// EntryName is the symbol of the entry point of kernel number i.
func EntryName(i int) string { return fmt.Sprintf("k%d", i) }

// printer prints one file.
type printer struct {
	module       *ir.Module
	options      Options
	addressTaken map[*ir.Func]bool

	types, body       bytes.Buffer
	declared, headers map[string]bool
	callees           []*ir.Func        // of which the file needs a copy of its own
	printed           map[*ir.Func]bool // or to be
	callsMaths        bool
	arrayCount        int        // see inMemory
	lines             *lineTable // or nil
	origin            origin
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.body, format, args...) }

var typeNames = [...]string{
	ir.Void: "void", ir.Bool: "u8", ir.I8: "u8", ir.I16: "u16", ir.I32: "u32", ir.I64: "u64",
	ir.F16: "f16", ir.F32: "f32", ir.F64: "f64", ir.Ptr: "ptr",
}

// resultType names what a function returns, declaring a structure for several values.
func (p *printer) resultType(results []ir.Type) string {
	switch len(results) {
	case 0:
		return "void"
	case 1:
		return typeNames[results[0]]
	}
	var name, fields strings.Builder
	name.WriteString("struct r")
	for i, t := range results {
		name.WriteString(typeNames[t])
		fmt.Fprintf(&fields, " %s m%d;", typeNames[t], i)
	}
	p.declare(name.String(), fmt.Sprintf("%s {%s };\n", &name, &fields))
	return name.String()
}

// declare puts text before all functions, once for each name.
func (p *printer) declare(name, text string) {
	if !p.declared[name] {
		p.declared[name] = true
		p.types.WriteString(text)
	}
}

// quote returns data as a C string literal.
func quote(data []byte) string {
	var s strings.Builder
	s.WriteByte('"')
	for _, c := range data {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?' {
			s.Write([]byte{'\\', '0' + c>>6, '0' + c>>3&7, '0' + c&7})
		} else {
			s.WriteByte(c)
		}
	}
	s.WriteByte('"')
	return s.String()
}
