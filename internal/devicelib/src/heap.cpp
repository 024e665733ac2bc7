// Allocation beyond malloc and free: the rest of C's, and C++'s new and delete.
#include "library.h"

// What any malloc gives.
constexpr size_t basic_alignment = 16;

static bool is_power_of_two(size_t n) { return n && !(n & (n - 1)); }
static bool product_overflows(size_t a, size_t b) { return b && a > size_t(-1) / b; }

static void *allocate(size_t size, size_t alignment) {
  return alignment <= basic_alignment ? malloc(size) : __zeoffload_reallocate(nullptr, size, alignment);
}

static void *or_errno(void *block, int number) {
  if (!block) errno = number;
  return block;
}

static void *or_throw(void *block) {
  if (!block) std::__throw_bad_alloc();
  return block;
}

extern "C" {

void *calloc(size_t count, size_t size) {
  void *block = product_overflows(count, size) ? nullptr : malloc(count * size);
  if (block) memset(block, 0, count * size);
  return or_errno(block, ENOMEM);
}

void *realloc(void *block, size_t size) {
  if (!block) return or_errno(malloc(size), ENOMEM);
  if (size) return or_errno(__zeoffload_reallocate(block, size, basic_alignment), ENOMEM);
  free(block);
  return nullptr;
}

void *reallocarray(void *block, size_t count, size_t size) {
  return product_overflows(count, size) ? or_errno(nullptr, ENOMEM) : realloc(block, count * size);
}

void *aligned_alloc(size_t alignment, size_t size) {
  return is_power_of_two(alignment) ? or_errno(allocate(size, alignment), ENOMEM) : or_errno(nullptr, EINVAL);
}

void *memalign(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }

int posix_memalign(void **result, size_t alignment, size_t size) {
  if (!is_power_of_two(alignment) || alignment < sizeof(void *)) return EINVAL;
  void *block = allocate(size, alignment);
  if (!block) return ENOMEM;
  *result = block;
  return 0;
}
}

namespace std {
enum class align_val_t : size_t {};
struct nothrow_t {
  char unused;
};
extern const nothrow_t nothrow;
const nothrow_t nothrow = {};
} // namespace std

using std::align_val_t, std::nothrow_t;

#define OPERATORS(NEW, DELETE)                                                                                   \
  void *operator NEW(size_t size) { return or_throw(malloc(max<size_t>(size, 1))); }                             \
  void *operator NEW(size_t size, const nothrow_t &) noexcept { return malloc(max<size_t>(size, 1)); }           \
  void *operator NEW(size_t size, align_val_t alignment) { return or_throw(allocate(size, size_t(alignment))); } \
  void *operator NEW(size_t size, align_val_t alignment, const nothrow_t &) noexcept {                           \
    return allocate(size, size_t(alignment));                                                                    \
  }                                                                                                              \
  void operator DELETE(void *block) noexcept { free(block); }                                                    \
  void operator DELETE(void *block, size_t) noexcept { free(block); }                                            \
  void operator DELETE(void *block, const nothrow_t &) noexcept { free(block); }                                 \
  void operator DELETE(void *block, align_val_t) noexcept { free(block); }                                       \
  void operator DELETE(void *block, size_t, align_val_t) noexcept { free(block); }                               \
  void operator DELETE(void *block, align_val_t, const nothrow_t &) noexcept { free(block); }

OPERATORS(new, delete)
OPERATORS(new[], delete[])
