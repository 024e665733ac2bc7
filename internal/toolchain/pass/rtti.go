package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// restoreTypeInformation makes dynamic_cast work on the device. Under OpenMP, clang emits null for every
// type_info in device code, both in vtables and in calls of __dynamic_cast:
//
//	__dynamic_cast(p, null, null, hint)   =>   __dynamic_cast(p, &typeid(Base), &typeid(Derived), hint)
//
// The host's IR comes from the same source, and has the same vtables and calls with their types. So the types
// are copied from there.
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

// isVtable reports whether v defines a vtable. That includes the construction vtables of classes with virtual
// bases.
func isVtable(v llvm.Value) bool {
	name := v.Name()
	return (strings.HasPrefix(name, "_ZTV") || strings.HasPrefix(name, "_ZTC")) && !v.IsDeclaration()
}

// hasUnstableName reports whether a name involves a lambda or an unnamed class. clang numbers those in the
// order in which it meets them, so their names may differ between the host and the device.
func hasUnstableName(v llvm.Value) bool { return strings.Contains(v.Name(), "$_") }

// withTypes returns a copy of part of a vtable, with a type_info wherever the host's vtable has one.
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

// The kinds of a class's type_info. On the device, the first word of a type_info holds its kind instead of a
// vtable pointer. The device library's src/rtti.cpp reads it.
const (
	unknownBases = iota // the type_info is defined in a file that has no device code for the class
	noBases
	onePlainBase
	otherBases
)

var kindsByVtable = map[string]uint64{
	"_ZTVN10__cxxabiv117__class_type_infoE":     noBases,
	"_ZTVN10__cxxabiv120__si_class_type_infoE":  onePlainBase,
	"_ZTVN10__cxxabiv121__vmi_class_type_infoE": otherBases,
}

// typeInfo returns the device counterpart of a host type_info, and creates it on first use. If the host only
// declares the type_info, the counterpart is a weak placeholder, which the defining file's version overrides.
func (u *unit) typeInfo(original llvm.Value) llvm.Value {
	if known := u.Variable(original.Name()); !known.IsNil() {
		return known
	}
	name := strings.TrimPrefix(original.Name(), typeInfoPrefix)
	linkage := original.Linkage()
	kind := uint64(unknownBases)
	var bases []llvm.Value
	switch {
	case !original.IsDeclaration() && linkage != llvm.AvailableExternally:
		fields := original.Initializer().Members()
		kind = kindsByVtable[fields[0].AsVariable().Name()]
		bases = fields[2:]
	case name == "St9exception":
		kind = noBases
		linkage = llvm.LinkOnceODR
	default:
		linkage = llvm.WeakAny
	}
	if linkage == llvm.Internal {
		name = "*" + name // the star says that a class of the same name in another file is a different class
	}
	fields := []llvm.Value{u.Int(64).Const(kind), u.AddConstant("type.name", u.Text(name), llvm.Private)}
	for _, field := range bases {
		if number, isNumber := field.AsInt(); isNumber {
			fields = append(fields, u.Int(field.Type().Bits()).Const(number))
		} else {
			fields = append(fields, u.typeInfo(field.AsVariable()))
		}
	}
	if kind == unknownBases { // end the placeholder in an array, so that the linker lets a larger definition override it
		fields[1] = llvm.Array(fields[1].Type(), 1).Aggregate(fields[1])
	}
	return u.AddConstant(original.Name(), u.Record(fields...), linkage)
}
