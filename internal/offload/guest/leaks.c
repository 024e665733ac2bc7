/* LeakSanitizer looks for pointers in globals, stacks and malloc's blocks. It would take a
 * block that only Go's heap points to as leaked, so it is told where that heap is. */
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

__attribute__((weak)) void __lsan_register_root_region(const void *start, size_t size);

/* Go's runtime maps all its memory through this function, which the Makefile has the linker wrap. */
__attribute__((weak)) uintptr_t __real_x_cgo_mmap(void *address, uintptr_t size, int32_t protection, int32_t flags, int32_t fd, uint32_t offset);

uintptr_t __wrap_x_cgo_mmap(void *address, uintptr_t size, int32_t protection, int32_t flags, int32_t fd, uint32_t offset) {
  enum { LAST_ERRNO = 4095 };
  uintptr_t result = __real_x_cgo_mmap(address, size, protection, flags, fd, offset);
  int is_reservation = protection == PROT_NONE && !(flags & MAP_FIXED);
  if (__lsan_register_root_region && is_reservation && result > LAST_ERRNO) __lsan_register_root_region((void *)result, size);
  return result;
}
