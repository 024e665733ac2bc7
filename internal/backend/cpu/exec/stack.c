#define _GNU_SOURCE
#include "stack.h"

#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Calls function on the stack that starts at top, after storing the old stack pointer in *left. The frame
 * pointer links back to the old stack, so unwinders can follow it. The C library's swapcontext would work,
 * but it makes a system call each time. */
__attribute__((visibility("hidden"))) void *zecpu_switch_stack(void *argument, void *function, char *top, char **left);

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl zecpu_switch_stack\n"
        ".hidden zecpu_switch_stack\n"
        ".type zecpu_switch_stack, %function\n"
        "zecpu_switch_stack:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rsp, (%rcx)\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#elif defined(__aarch64__)
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "str x29, [x3]\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size zecpu_switch_stack, . - zecpu_switch_stack\n"
        ".popsection");

static __thread struct {
  char *low, *high; /* the bounds of the region for the kernel's frames */
  /* The top of the unused part of each stack, while the thread is running on the other. */
  char *kernel_top, *thread_top;
} stacks __attribute__((tls_model("initial-exec")));

/* A kernel stack's layout, from the lowest address up: a guard region, the kernel's frames, another guard
 * region, and the base. */
enum { GUARD = 1 << 20, BASE = 1 << 20, OVERHEAD = 2 * GUARD + BASE };
static size_t stack_size;
static pthread_key_t key;

static void free_stack(void *block) {
  munmap(block, stack_size + OVERHEAD);
  stacks.low = stacks.high = NULL;
}

/* Follows RLIMIT_STACK, so that a user can give kernels more stack with ulimit -s. */
static void choose_size(void) {
  const rlim_t least = 8 << 20, if_unlimited = 64 << 20, most = 1 << 30;
  struct rlimit limit = {0};
  getrlimit(RLIMIT_STACK, &limit);
  rlim_t size = limit.rlim_cur == RLIM_INFINITY ? if_unlimited : limit.rlim_cur;
  stack_size = (size < least ? least : size > most ? most : size) / GUARD * GUARD;
  pthread_key_create(&key, free_stack);
}

int zecpu_provide_stack(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (stacks.low) return 1;
  pthread_once(&once, choose_size);
  char *block = mmap(NULL, stack_size + OVERHEAD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (block == MAP_FAILED) return 0;
  char *base = block + GUARD + stack_size + GUARD;
  int failed = mprotect(block + GUARD, stack_size, PROT_READ | PROT_WRITE);
  if (!failed) failed = mprotect(base, BASE, PROT_READ | PROT_WRITE);
  if (failed) {
    free_stack(block);
    return 0;
  }
  pthread_setspecific(key, block);
  stacks.low = block + GUARD;
  stacks.high = stacks.low + stack_size;
  stacks.kernel_top = base + BASE;
  return 1;
}

int zecpu_near_stack(const void *address, uintptr_t margin) {
  return (uintptr_t)address + margin >= (uintptr_t)stacks.low && (uintptr_t)address < (uintptr_t)stacks.high;
}

/* Both tops are restored here, as a fault may longjmp out of a call that is on the thread's stack. */
void *zecpu_on_kernel_stack(void *(*function)(void *), void *argument) {
  char *kernel_top = stacks.kernel_top, *thread_top = stacks.thread_top;
  void *result = zecpu_switch_stack(argument, function, kernel_top, &stacks.thread_top);
  stacks.kernel_top = kernel_top;
  stacks.thread_top = thread_top;
  return result;
}

void zecpu_leave_base(void (*function)(void *), void *argument) {
  if (zecpu_near_stack(__builtin_frame_address(0), 0)) function(argument); /* another kernel's import launched this kernel */
  else zecpu_switch_stack(argument, function, stacks.high, &stacks.kernel_top);
}

typedef struct {
  /* A callee ignores the arguments that it has no parameters for. */
  void *(*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
  const uintptr_t *arguments;
} call;

static void *make_call(void *data) {
  const call *c = data;
  const uintptr_t *a = c->arguments;
  return c->function(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

uintptr_t zecpu_on_thread_stack(void *function, const uintptr_t arguments[7]) {
  call c = {function, arguments};
  int on_kernel_stack = stacks.low && (uintptr_t)&c - (uintptr_t)stacks.low < stack_size + GUARD + BASE;
  if (!on_kernel_stack) return (uintptr_t)make_call(&c);
  return (uintptr_t)zecpu_switch_stack(&c, make_call, stacks.thread_top, &stacks.kernel_top);
}
