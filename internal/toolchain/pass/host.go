package pass

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// borrowFromHost fills in what clang leaves out of OpenMP's device code, from the
// host's IR for the same file. That is read only if something is missing.
func (u *unit) borrowFromHost() {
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

// defineConstants defines the constants of headers that device code refers to, such as
// std::piecewise_construct. No header says declare target, so clang only declares them.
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

// valueOf returns a host variable's value for the device, or nil if it is no constant
// or points to anything but string literals.
func (u *unit) valueOf(original llvm.Value) llvm.Value {
	if original.IsDeclaration() || !original.IsReadOnly() {
		return llvm.Value{}
	}
	return u.forDevice(original.Initializer())
}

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
