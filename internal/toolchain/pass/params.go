package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// The back end drops the names of a kernel's parameters, and their types as the source spells them. This file
// carries both around it, for zeoffload inspect. OpenCL has them in metadata. C and C++ have them only under -g.

// parameters describes a kernel's parameters. What is unknown is "".
type parameters struct{ names, types []string }

func (u *unit) noteParameters() {
	u.parameters = map[string]parameters{}
	for _, f := range u.Functions() {
		// The parameters of an OpenMP region are the compiler's, and differ from the variables that they carry.
		if f.Convention() != llvm.SPIRKernel || f.IsDeclaration() || strings.HasPrefix(f.Name(), "__omp_offloading_") {
			continue
		}
		p := u.openCLParameters(f)
		if len(p.types) == 0 {
			p = u.debugParameters(f)
		}
		u.parameters[f.Name()] = p
	}
}

func (u *unit) openCLParameters(f llvm.Value) parameters {
	p := parameters{u.MetadataStrings(f, "kernel_arg_name"), u.MetadataStrings(f, "kernel_arg_type")}
	for i, qualifiers := range u.MetadataStrings(f, "kernel_arg_type_qual") {
		if i < len(p.types) && slices.Contains(strings.Fields(qualifiers), "const") {
			p.types[i] = "const " + p.types[i]
		}
	}
	return p
}

// debugParameters finds each parameter's variable. That is the alloca in which it is stored, or the
// parameter itself if it is a structure.
func (u *unit) debugParameters(f llvm.Value) parameters {
	variables := map[llvm.Value]llvm.Declaration{}
	for _, in := range f.Instructions() {
		for _, d := range u.Declarations(in) {
			variables[d.Address] = d
		}
	}
	var p parameters
	for _, param := range f.Params() {
		address := param
		for _, user := range param.Users() {
			if user.Opcode() == llvm.Store && user.Operands()[0] == param {
				address = user.Operands()[1]
			}
		}
		for address.Opcode() == llvm.AddrSpaceCast {
			address = address.Operands()[0]
		}
		p.names = append(p.names, variables[address].Name)
		p.types = append(p.types, variables[address].TypeName())
	}
	return p
}

func (u *unit) restoreParameters(e *spirv.Editor) {
	for _, k := range e.Kernels() {
		p := u.parameters[k.Name]
		params := e.Function(k.ID).Params
		for i, name := range p.names {
			if name != "" && len(p.names) == len(params) {
				e.SetName(params[i].Result, name)
			}
		}
		if strings.Join(p.types, "") != "" {
			e.DeclareTypes(k.Name, p.types)
		}
	}
}
