// Package cgen prints the compiler's IR as one C translation unit.
//
// Everything is named by number. The user's names may hold any bytes and may
// equal those of the C library, so none of them appears in the C.
package cgen

import (
	"bytes"
	_ "embed"
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/abi"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

var (
	//go:embed prelude.h
	prelude string
	//go:embed maths.h
	maths string
	//go:embed simd.h
	simd string
	//go:embed openmp.h
	openMP string
	//go:embed openmp_libc.h
	openMPLibc string
)

// Options describe the C to print.
type Options struct {
	Lanes int  // of 32 bits, in a register
	Lines bool // give each statement its line in the user's source
	// VectorFunction returns the C library's symbol for a maths function on vectors, or "".
	VectorFunction func(name string, lanes, params int) string
}

// Source returns the C for m.
func Source(m *ir.Module, options Options) []byte {
	p := &printer{module: m, options: options, declared: map[string]bool{}}
	for _, f := range m.Funcs {
		p.printf("%s;\n", p.signature(f))
	}
	p.globals()
	for _, f := range m.Funcs {
		p.function(f)
	}
	for i, k := range m.Kernels {
		p.entry(i, k)
	}
	p.library()

	out := []byte(abi.Header + prelude)
	if p.needsMaths {
		out = append(out, maths...)
	}
	if p.needsSIMD {
		lanes := func(step int) string {
			return numbers(options.Lanes, func(l int) uint64 { return uint64(l * step) })
		}
		out = fmt.Appendf(out, "#define ZX_L %d\n#define ZX_EVERY_LANE %s\n#define ZX_EVEN_LANES %s\n%s", options.Lanes, lanes(1), lanes(2), simd)
	}
	if p.needsOpenMP {
		out = append(append(out, openMP...), openMPLibc...)
	}
	return append(append(out, p.types.Bytes()...), p.body.Bytes()...)
}

// GlobalName is the symbol of a global in the compiled code.
func GlobalName(g *ir.Global) string { return fmt.Sprintf("g%d", g.ID) }

// EntryName is the symbol of the entry point of kernel number i.
func EntryName(i int) string { return fmt.Sprintf("k%d", i) }

type printer struct {
	module      *ir.Module
	types, body bytes.Buffer
	options     Options
	declared    map[string]bool
	pos         *ir.Pos // of the line being printed
	needsSIMD   bool
	needsMaths  bool
	needsOpenMP bool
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

func (p *printer) library() {
	m := p.module
	p.printf("static const zecpu_kernel kernels[] = {\n")
	for i, k := range m.Kernels {
		p.printf("{%s, %d, %d, %d},\n", EntryName(i), k.FrameSize, max(k.Func.Lanes, 1), k.SubgroupSize)
	}
	p.printf("{0}};\nstatic void *const globals[] = {\n")
	for _, g := range m.Exports {
		p.printf("&%s,\n", GlobalName(g))
	}
	p.printf("0};\nconst zecpu_library %s = {ZECPU_ABI_VERSION, %d, %d, %d, kernels, globals};\n",
		abi.Library, m.LocalSize, len(m.Kernels), len(m.Exports))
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
