// What SPIR-V has no instruction for. Each body does as much as any device can,
// and the CPU device replaces it with its own. They are compiled apart from
// their callers, so that the optimiser assumes nothing about them.
#include "library.h"

#define CONSTANT __attribute__((opencl_constant))
int __spirv_ocl_printf(const CONSTANT char *format, ...);
size_t __spirv_BuiltInGlobalInvocationId(int dimension);

#define FORMAT_4 "%c%c%c%c"
#define FORMAT_16 FORMAT_4 FORMAT_4 FORMAT_4 FORMAT_4
#define CHARS_4(p) (p)[0], (p)[1], (p)[2], (p)[3]
#define CHARS_16(p) CHARS_4(p), CHARS_4(p + 4), CHARS_4(p + 8), CHARS_4(p + 12)

static const CONSTANT char format_1[] = "%c", format_4[] = FORMAT_4, format_16[] = FORMAT_16;
static const CONSTANT char format_exit[] = "called exit(%d)\n";

extern "C" {

// Writes to standard output (1) or standard error (2). If more is set, the next
// call continues the same write. OpenCL's printf has one stream, and its %s
// takes only literals.
NOINLINE void __zeoffload_write(int, const char *text, size_t size, int) {
  const char *end = text + size;
  for (; end - text >= 16; text += 16) __spirv_ocl_printf(format_16, CHARS_16(text));
  for (; end - text >= 4; text += 4) __spirv_ocl_printf(format_4, CHARS_4(text));
  for (; end - text >= 1; text++) __spirv_ocl_printf(format_1, *text);
}

// Ends the launch with an exit status.
NOINLINE void __zeoffload_exit(int status) {
  __spirv_ocl_printf(format_exit, status);
  __builtin_unreachable();
}

// Ends the launch with a message.
NOINLINE void __zeoffload_fail(const char *reason) {
  __zeoffload_write(2, reason, strlen(reason), true);
  __zeoffload_write(2, "\n", 1, false);
  __builtin_unreachable();
}

// Is realloc with an alignment, which is a power of two. Only the heap's owner
// knows a block's size, so this body can't resize one, and reports no memory.
NOINLINE void *__zeoffload_reallocate(void *block, size_t size, size_t alignment) {
  if (block) return nullptr;
  block = malloc(size);
  if (((size_t)block & (alignment - 1)) == 0) return block;
  free(block);
  return nullptr;
}

// Returns a number that differs among the work-items that run at one time.
NOINLINE u32 __zeoffload_thread() { return __spirv_BuiltInGlobalInvocationId(0); }

// Takes a lock if it is free, and tells whether it did. Storing zero releases it.
// A device that outlives a failed launch also takes the locks that one has left held.
NOINLINE u32 __zeoffload_try_lock(u32 *lock) { return !__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE); }
}
