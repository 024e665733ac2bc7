// Package spvtest makes SPIR-V modules for tests and benchmarks. It is for modules that no compiler would emit,
// and for those that are too large to commit.
//
//	code := spvtest.Assemble(spvtest.Preamble + "%two = OpConstant %i32 2")
package spvtest

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Preamble starts a kernel module and declares the usual types.
const Preamble = `
OpCapability Addresses
OpCapability Kernel
%std = OpExtInstImport "OpenCL.std"
OpMemoryModel Physical64 OpenCL
%void = OpTypeVoid
%bool = OpTypeBool
%i8 = OpTypeInt 8 0
%i32 = OpTypeInt 32 0
%i64 = OpTypeInt 64 0
%f32 = OpTypeFloat 32
%ptr = OpTypePointer CrossWorkgroup %i32
%proc = OpTypeFunction %void
%zero = OpConstant %i32 0
%one = OpConstant %i32 1
`

var token = regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)

var words = sync.OnceValue(func() map[string]uint32 {
	known := map[string]uint32{"None": 0, "Export": 0, "Import": 1, "Logical": 0, "Physical32": 1, "Physical64": 2, "OpenCL": 2}
	for n := range uint32(8192) {
		for _, name := range []fmt.Stringer{
			spirv.Op(n), spirv.Capability(n), spirv.StorageClass(n), spirv.Decoration(n),
			spirv.BuiltIn(n), spirv.ExecutionModel(n), spirv.ExecutionMode(n), spirv.OpenCLStd(n),
		} {
			if _, taken := known[name.String()]; !taken {
				known[name.String()] = n
			}
		}
	}
	return known
})

// Assemble encodes text in the syntax of spirv-as, with one instruction on each line. A number becomes one
// word, and strings are quoted as in Go. It validates nothing, but panics on a name that it doesn't know.
func Assemble(text string) []byte {
	ids := map[string]uint32{}
	out := []uint32{0x07230203, 0x00010400, 0, 0, 0}
	for line := range strings.Lines(text) {
		fields := token.FindAllString(line, -1)
		if len(fields) == 0 {
			continue
		}
		if len(fields) > 2 && fields[1] == "=" {
			at := 2 // the result follows the type
			untyped := []string{"OpLabel", "OpString", "OpExtInstImport", "OpDecorationGroup"}
			if op := fields[2]; strings.HasPrefix(op, "OpType") || slices.Contains(untyped, op) {
				at = 1
			}
			fields = slices.Insert(fields[2:], at, fields[0])
		}
		start := len(out)
		for _, field := range fields {
			out = appendField(out, field, ids)
		}
		out[start] |= uint32(len(out)-start) << 16
	}
	out[3] = uint32(len(ids) + 1)
	data, _ := binary.Append(nil, binary.LittleEndian, out) // it can't fail on a slice of uint32
	return data
}

func appendField(out []uint32, field string, ids map[string]uint32) []uint32 {
	if field[0] == '%' {
		if ids[field] == 0 {
			ids[field] = uint32(len(ids) + 1)
		}
		return append(out, ids[field])
	}
	if text, err := strconv.Unquote(field); err == nil {
		for chunk := range slices.Chunk(append([]byte(text), make([]byte, 4-len(text)%4)...), 4) {
			out = append(out, binary.LittleEndian.Uint32(chunk))
		}
		return out
	}
	if n, err := strconv.ParseInt(field, 0, 64); err == nil {
		return append(out, uint32(n))
	}
	word, ok := words()[field]
	if !ok {
		panic("spvtest: unknown word " + field)
	}
	return append(out, word)
}
