// Allocators. Every memory space is the heap, so all that an allocator has is its alignment.
#include "runtime.h"

// A handle from omp_init_allocator is this plus the logarithm of the alignment. The predefined ones are below it.
constexpr u64 first_made = 1024;
constexpr u64 least_alignment = 128;

// What is kept just before each block.
struct Prefix {
  u64 size;
  void *start; // from malloc
};

static NOINLINE void *allocate_aligned(u64 alignment, u64 count, u64 size, bool is_zeroed) {
  if (size == 0 || count == 0 || count > ~u64(0) / size) return nullptr;
  size *= count;
  u64 total = size + sizeof(Prefix) + alignment;
  char *start = total < size ? nullptr : (char *)malloc(total);
  if (!start) return nullptr;
  char *block = start + sizeof(Prefix);
  block += -u64(block) & (alignment - 1);
  Prefix *prefix = (Prefix *)block - 1;
  prefix->size = size;
  prefix->start = start;
  if (is_zeroed) memset(block, 0, size);
  return block;
}

INLINE void *allocate(u64 alignment, u64 count, u64 size, u64 allocator, bool is_zeroed) {
  if (allocator == 0) allocator = self.controls.allocator;
  if (allocator >= first_made) alignment = max(alignment, u64(1) << (allocator - first_made) % 64);
  return allocate_aligned(max(alignment, least_alignment), count, size, is_zeroed);
}

INLINE void deallocate(void *block) {
  if (block) free(((Prefix *)block)[-1].start);
}

struct Trait {
  int key;
  u64 value;
};

extern "C" {

u64 omp_init_allocator(u64, int count, const Trait *traits) {
  enum { ALIGNMENT = 2 };
  u64 alignment = 1;
  for (int i = 0; i < count; i++)
    if (traits[i].key == ALIGNMENT) alignment = traits[i].value;
  bool is_power_of_two = alignment != 0 && (alignment & (alignment - 1)) == 0;
  return is_power_of_two ? first_made + __builtin_ctzl(alignment) : 0;
}

void omp_destroy_allocator(u64) {}
u64 omp_get_default_allocator() { return self.controls.allocator; }
void omp_set_default_allocator(u64 allocator) { self.controls.allocator = allocator; }

void *omp_alloc(size_t size, u64 allocator) { return allocate(1, 1, size, allocator, false); }
void *omp_aligned_alloc(size_t alignment, size_t size, u64 allocator) { return allocate(alignment, 1, size, allocator, false); }
void *omp_calloc(size_t count, size_t size, u64 allocator) { return allocate(1, count, size, allocator, true); }
void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, u64 allocator) { return allocate(alignment, count, size, allocator, true); }
void omp_free(void *block, u64) { deallocate(block); }

void *omp_realloc(void *old, size_t size, u64 allocator, u64) {
  void *block = allocate(1, 1, size, allocator, false);
  if (block && old) copy_bytes(block, old, min(size, ((Prefix *)old)[-1].size));
  if (block || size == 0) deallocate(old);
  return block;
}

u64 __kmpc_init_allocator(int, u64 space, int count, const Trait *traits) { return omp_init_allocator(space, count, traits); }
void __kmpc_destroy_allocator(int, u64) {}
void *__kmpc_alloc(int, size_t size, u64 allocator) { return allocate(1, 1, size, allocator, false); }
void *__kmpc_aligned_alloc(int, size_t alignment, size_t size, u64 allocator) { return allocate(alignment, 1, size, allocator, false); }
void __kmpc_free(int, void *block, u64) { deallocate(block); }

// For a local variable that other threads may use. Package openmp makes variables of all but the large and the variable-sized.
void *__kmpc_alloc_shared(size_t size) { return allocate_or_fail(size); }
void __kmpc_free_shared(void *block, size_t) { free(block); }

// For a variable of a team's serial code that doesn't fit in work-group memory.
void *__zeoffload_omp_allocate(size_t size, size_t alignment) {
  void *block = allocate_aligned(max(alignment, sizeof(Prefix)), 1, size, false);
  if (!block) __zeoffload_fail("out of device memory");
  return block;
}

void __zeoffload_omp_free(void *block) { deallocate(block); }

void *llvm_omp_target_dynamic_shared_alloc() {
  GLOBAL Launch *launch = self.launch;
  if (!launch || launch->dynamic_size == 0) return nullptr;
  size_t team = (__spirv_BuiltInWorkgroupId(2) * __spirv_BuiltInNumWorkgroups(1) + __spirv_BuiltInWorkgroupId(1)) * group_count() + group_id();
  return (void *)(GLOBAL char *)(launch->dynamic_memory + team * launch->dynamic_size);
}

void *llvm_omp_get_dynamic_shared() { return llvm_omp_target_dynamic_shared_alloc(); }
void *__kmpc_get_dynamic_shared() { return llvm_omp_target_dynamic_shared_alloc(); }

// Returns the device's address of a function or a vtable, given the host's. Any other address is returned as it is.
void *__llvm_omp_indirect_call_lookup(void *pointer) {
  const GLOBAL Device *device = this_device();
  if (!device) return pointer;
  u64 address = u64(pointer);
  for (u64 low = 0, high = device->counterpart_count; low < high;) {
    u64 middle = (low + high) / 2;
    const GLOBAL Counterpart &c = ((const GLOBAL Counterpart *)(device + 1))[middle];
    if (address - c.host < c.size) return (void *)(c.device + (address - c.host));
    if (address < c.host) high = middle;
    else low = middle + 1;
  }
  return pointer;
}
}
