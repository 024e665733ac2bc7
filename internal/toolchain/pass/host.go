package pass

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// copyFromHostIR runs the steps that need the host's IR for the same file, to fill in what clang leaves out of
// OpenMP device code. The host's IR is read only if a step asks for it.
func (u *unit) copyFromHostIR() {
	flag := slices.Index(os.Args, "-fopenmp-host-ir-file-path")
	if flag < 0 {
		return
	}
	host := sync.OnceValue(func() llvm.Module {
		m, err := u.ReadBitcode(os.Args[flag+1])
		if err != nil {
			spirv.Refuse("the host's IR: %w", err)
		}
		return m
	})
	u.refuseLostCopies(host)
	u.restoreTypeInformation(host)
	u.defineConstants(host)
}

// defineConstants copies from the host the definitions of the constants that device code uses from headers,
// such as std::piecewise_construct:
//
//	@piecewise_construct = external constant   =>   @piecewise_construct = linkonce_odr constant zeroinitializer
//
// The headers don't mark them declare target, so clang only declares them for the device. They are read-only,
// so the device's copy always equals the host's.
func (u *unit) defineConstants(host func() llvm.Module) {
	for _, declared := range u.Variables() {
		name := declared.Name()
		if !declared.IsDeclaration() {
			continue
		}
		original := host().Variable(name)
		if original.IsNil() || original.Linkage() == llvm.External || isVtable(original) {
			continue
		}
		value := u.valueOf(original)
		if value.IsNil() || u.Size(value.Type()) != u.Size(declared.ValueType()) {
			continue
		}
		linkage := llvm.LinkOnceODR
		if original.Linkage() == llvm.Internal {
			linkage = llvm.Internal
		}
		declared.SetName("")
		defined := u.AddConstant(name, value, linkage)
		defined.SetAlignment(max(original.Alignment(), u.Alignment(value.Type())))
		declared.ReplaceUses(defined.As(declared.Type()))
		declared.Erase()
	}
}

// valueOf returns the device's version of a host variable's value. It returns nil if the variable is not a
// constant, or if it points to anything but string literals.
func (u *unit) valueOf(original llvm.Value) llvm.Value {
	if original.IsDeclaration() || !original.IsReadOnly() {
		return llvm.Value{}
	}
	return u.forDevice(original.Initializer())
}

// forDevice converts a host constant, and copies the string literals that it points to. It returns nil if the
// constant has any other address.
func (u *unit) forDevice(constant llvm.Value) llvm.Value {
	generic := u.Pointer(llvm.GenericSpace)
	switch {
	case !hasAddress(constant):
		return constant
	case constant.AsVariable() == constant && strings.HasPrefix(constant.Name(), ".str"):
		return u.AddConstant(constant.Name(), constant.Initializer(), llvm.Private).As(generic)
	}
	members := constant.Members()
	for i := range members {
		members[i] = u.forDevice(members[i])
	}
	if len(members) == 0 || slices.ContainsFunc(members, llvm.Value.IsNil) {
		return llvm.Value{}
	}
	return u.Record(members...)
}

func hasAddress(constant llvm.Value) bool {
	return !constant.AsVariable().IsNil() || !constant.AsFunction().IsNil() || slices.ContainsFunc(constant.Operands(), hasAddress)
}
