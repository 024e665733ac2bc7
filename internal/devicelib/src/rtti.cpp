// dynamic_cast, over the type_info objects of the Itanium C++ ABI.
#include "library.h"

// The vtables of the three kinds of type_info. Each starts with its Class::Kind, and has no function.
extern "C" {
extern const u64 _ZTVN10__cxxabiv117__class_type_infoE[3], _ZTVN10__cxxabiv120__si_class_type_infoE[3], _ZTVN10__cxxabiv121__vmi_class_type_infoE[3];
const u64 _ZTVN10__cxxabiv117__class_type_infoE[3] = {1};
const u64 _ZTVN10__cxxabiv120__si_class_type_infoE[3] = {2};
const u64 _ZTVN10__cxxabiv121__vmi_class_type_infoE[3] = {3};
}

namespace {

struct Class;

struct Base {
  const Class *type;
  long offset_and_flags;

  bool is_virtual() const { return offset_and_flags & 1; }
  bool is_public() const { return offset_and_flags & 2; }

  // A virtual base's offset is that of the vtable's entry that has the real one.
  const char *within(const char *object) const {
    long offset = offset_and_flags >> 8;
    return object + (is_virtual() ? *(const long *)(*(const char *const *)object + offset) : offset);
  }
};

struct Class {
  const u64 *vtable;
  const char *name; // starts with a star if the class is local to its file
  union {
    const Class *only_base;
    struct {
      u32 flags, count;
      Base bases[1];
    } several;
  };

  // zeoffload's compiler plugin puts the kind itself in place of the vtable pointer.
  enum Kind : u64 { unknown_bases, no_bases, one_plain_base, other_bases };
  u64 kind() const { return u64(vtable) <= other_bases ? u64(vtable) : vtable[-2]; }

  u32 base_count() const {
    if (kind() == no_bases) return 0;
    if (kind() == one_plain_base) return 1;
    if (kind() == other_bases) return several.count;
    __zeoffload_fail(vtable ? "dynamic_cast of an object that was not constructed on the device"
                            : "dynamic_cast through a base class whose virtual functions were not compiled for the device");
  }

  Base base(u32 i) const { return kind() == one_plain_base ? Base{only_base, 2} : (&several.bases[0])[i]; }
  bool is(const Class *other) const { return this == other || (name[0] != '*' && strcmp(name, other->name) == 0); }
};

struct Subobject {
  const Class *type;
  const char *address;
};

// The subobjects of one class that a search has met.
struct Matches {
  const char *address = nullptr;
  bool ambiguous = false, is_public = false;

  void add(const char *found, bool by_public_path) {
    if (address && address != found) ambiguous = true;
    address = found;
    is_public |= by_public_path;
  }

  bool is_usable() const { return is_public && !ambiguous; }
};

// Walks every path from the whole object to its bases, without recursion, which a GPU may lack.
const char *search(Subobject whole, Subobject source, const Class *target) {
  struct Step {
    Subobject at;
    const char *holder; // the target that the path has passed through, if any
    u32 next_base;
    bool public_from_whole, public_from_holder;
  };
  constexpr int max_depth = 64;
  Step path[max_depth];
  path[0] = {whole, nullptr, 0, true, true};
  Matches targets, holders;
  bool source_is_public = false;
  for (int depth = 0; depth >= 0;) {
    Step &step = path[depth];
    if (step.next_base == 0 && step.at.type->is(target)) {
      targets.add(step.at.address, step.public_from_whole);
      step.holder = step.at.address;
      step.public_from_holder = true;
    }
    if (step.next_base == 0 && step.at.address == source.address && step.at.type->is(source.type)) {
      source_is_public |= step.public_from_whole;
      if (step.holder) holders.add(step.holder, step.public_from_holder);
    }
    if (step.next_base == step.at.type->base_count()) {
      depth--;
      continue;
    }
    Base base = step.at.type->base(step.next_base);
    step.next_base++;
    depth++;
    if (depth == max_depth) __zeoffload_fail("dynamic_cast in a class hierarchy that is over 64 deep");
    path[depth] = {{base.type, base.within(step.at.address)}, step.holder, 0,
                   step.public_from_whole && base.is_public(), step.public_from_holder && base.is_public()};
  }
  if (holders.is_usable()) return holders.address;                               // a downcast
  return source_is_public && targets.is_usable() ? targets.address : nullptr; // a cross cast
}

// The two words before the place that an object's vtable pointer names.
struct VtablePrefix {
  long offset_to_whole;
  const Class *type;
};

} // namespace

extern "C" const void *__dynamic_cast(const void *object, const void *source, const void *target, long) {
  const VtablePrefix *prefix = *(const VtablePrefix *const *)object - 1;
  if (!source || !target || !prefix->type)
    __zeoffload_fail("dynamic_cast in code that was compiled without type information; build it with zeoffload's flags, and without -fno-rtti");
  Subobject whole = {prefix->type, (const char *)object + prefix->offset_to_whole};
  return search(whole, {(const Class *)source, (const char *)object}, (const Class *)target);
}
