package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// restoreTypeInformation makes dynamic_cast work. Under OpenMP, clang emits null for each
// type_info of device code: in vtables, and in calls of __dynamic_cast. The host's IR for the
// same file has the same vtables and calls, with their types, so they are copied from there.
func (u *unit) restoreTypeInformation(host func() llvm.Module) {
	for _, vtable := range u.Variables() {
		if !isVtable(vtable) || hasUnstableName(vtable) {
			continue
		}
		if original := host().Variable(vtable.Name()); !original.IsNil() && isVtable(original) {
			vtable.SetInitializer(u.withTypes(vtable.Initializer(), original.Initializer()))
		}
	}
	casts := slices.DeleteFunc(u.Instructions(), func(in llvm.Value) bool { return !isCast(in) || !in.Args()[1].IsNull() })
	if len(casts) > 0 {
		u.restoreCasts(casts, host())
	}
}

// isVtable includes those that are used during the construction of a class with virtual bases.
func isVtable(v llvm.Value) bool {
	name := v.Name()
	return (strings.HasPrefix(name, "_ZTV") || strings.HasPrefix(name, "_ZTC")) && !v.IsDeclaration()
}

// hasUnstableName tells whether a name involves a lambda or an unnamed class of
// this file. clang numbers those as it meets them, so the host's numbers may differ.
func hasUnstableName(v llvm.Value) bool { return strings.Contains(v.Name(), "$_") }

// withTypes returns part of a vtable, with a type_info wherever the host's has one.
func (u *unit) withTypes(part, original llvm.Value) llvm.Value {
	if part.Type().Kind() == llvm.PointerKind {
		if info := original.AsVariable(); !info.IsNil() && strings.HasPrefix(info.Name(), typeInfoPrefix) && part.IsNull() {
			return u.typeInfo(info).As(part.Type())
		}
		return part
	}
	members, originals := part.Members(), original.Members()
	if len(members) == 0 || len(members) != len(originals) {
		return part
	}
	for i := range members {
		members[i] = u.withTypes(members[i], originals[i])
	}
	return part.Type().Aggregate(members...)
}

const typeInfoPrefix = "_ZTI"

// The kinds of a class's type_info. On the device the kind is its first word, in
// place of a vtable; the device library's src/rtti.cpp reads it.
const (
	unknownBases = iota // it is defined in a file that has no device code for it
	noBases
	onePlainBase
	otherBases
)

var kindsByVtable = map[string]uint64{
	"_ZTVN10__cxxabiv117__class_type_infoE":     noBases,
	"_ZTVN10__cxxabiv120__si_class_type_infoE":  onePlainBase,
	"_ZTVN10__cxxabiv121__vmi_class_type_infoE": otherBases,
}

// typeInfo returns the device's copy of one of the host's. One that the host
// only declares gets a weak stand-in, which its own file's copy overrides.
func (u *unit) typeInfo(original llvm.Value) llvm.Value {
	if known := u.Variable(original.Name()); !known.IsNil() {
		return known
	}
	name, linkage := strings.TrimPrefix(original.Name(), typeInfoPrefix), original.Linkage()
	kind, bases := uint64(unknownBases), []llvm.Value(nil)
	switch {
	case !original.IsDeclaration() && linkage != llvm.AvailableExternally:
		fields := original.Initializer().Members()
		kind, bases = kindsByVtable[fields[0].AsVariable().Name()], fields[2:]
	case name == "St9exception":
		kind, linkage = noBases, llvm.LinkOnceODR
	default:
		linkage = llvm.WeakAny
	}
	if linkage == llvm.Internal {
		name = "*" + name // another file's class of this name is another class
	}
	fields := []llvm.Value{u.Int(64).Const(kind), u.AddConstant("type.name", u.Text(name), llvm.Private)}
	for _, field := range bases {
		if number, isNumber := field.AsInt(); isNumber {
			fields = append(fields, u.Int(field.Type().Bits()).Const(number))
		} else {
			fields = append(fields, u.typeInfo(field.AsVariable()))
		}
	}
	if kind == unknownBases { // the linker lets a variable that ends in an array give way to a larger one
		fields[1] = llvm.Array(fields[1].Type(), 1).Aggregate(fields[1])
	}
	return u.AddConstant(original.Name(), u.Record(fields...), linkage)
}
