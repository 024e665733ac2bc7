/* libomptarget.so. It exports the functions that clang's output and omp.h call, and forwards them to
 * libzeoffload.so. Only the work that needs libomp, stdio or malloc is done here, in C. */
#include <stdatomic.h>

#include "../../../internal/offload/guest/guest.h"
#include "../../../libzeoffload/omp_bridge.h"

#define EXPORT __attribute__((visibility("default")))
#define WEAK __attribute__((weak))

/* libomp's kmp_depend_info_t */
typedef struct {
  intptr_t address;
  size_t size;
  uint8_t flags;
} dependence;

/* Evaluates a call of a function in omp_bridge.h, between begin_call and end_call. It ends the program if Go can't be entered. */
#define IN_GO(expression) ({ __attribute__((cleanup(end_call))) zeoffload_call call_ = begin_call(); expression; })
zeoffload_call begin_call(void);
void end_call(const zeoffload_call *call);

/* Ends the program, as a directive has no way to return an error. */
_Noreturn void fail(const char *message);

/* Flushes the host's stdout. Kernels print straight to the file descriptor, so buffered output has to go first. */
void flush_output(void);

/* Returns the device to use. The compiler passes -1 if there is no device clause, which means the default device. */
int64_t chosen_device(int64_t device);

/* Blocks the calling task until its dependences are met. */
void wait_for(void *where, int32_t count, dependence *list);

/* Like realloc, but ends the program if there is no memory. */
void *reallocate(void *old, size_t size);

/* Whether there is a profile to finish at exit, and whether an OMPT tool is running. */
extern atomic_int has_profile __attribute__((visibility("hidden"))), has_tool __attribute__((visibility("hidden")));

/* These go after an image is registered, and after it is unregistered. The first returns whether it may have entered Go. */
int tell_tool_of_registration(void);
void tell_tool_of_unregistration(void);

/* Returns whether this thread is in one of the tool's callbacks. */
int is_in_tool(void);

/* Gives a tool an address as that of the program's call, until the end of the block. An outer block's address takes precedence.
 * NOTE_CALLER goes first in each export that can cause an event. */
#define NOTE_ADDRESS(address) __attribute__((cleanup(end_note))) int is_noted_ = has_tool && note_caller(address)
#define NOTE_CALLER NOTE_ADDRESS(__builtin_return_address(0))
int note_caller(const void *return_address);
void forget_caller(void);
static inline void end_note(const int *is_noted) {
  if (*is_noted) forget_caller();
}
