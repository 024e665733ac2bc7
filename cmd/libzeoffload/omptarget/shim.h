/* libomptarget.so: the names that clang and omp.h call, over libzeoffload.so.
 * Only what needs libomp, stdio or malloc is done here. */
#include "../guest/guest.h"
#include "bridge.h"

#define EXPORT __attribute__((visibility("default")))
#define WEAK __attribute__((weak))

/* libomp's kmp_depend_info_t */
typedef struct {
  intptr_t address;
  size_t size;
  uint8_t flags;
} dependence;

/* Evaluates a call of a function in bridge.h. It ends the program if Go can't be called. */
#define IN_GO(expression) ({ __attribute__((cleanup(end_call))) zeoffload_call call_ = begin_call(); expression; })
zeoffload_call begin_call(void);
void end_call(const zeoffload_call *call);

/* Ends the program, as a directive has no way to return an error. */
_Noreturn void fail(const char *message);

/* A device prints straight to the descriptor, and must come after what the host has printed. */
void flush_output(void);

/* Replaces the compiler's number for "no device clause". */
int64_t chosen_device(int64_t device);

/* Holds the calling task until its dependences are met. */
void wait_for(void *where, int32_t count, dependence *list);

/* Never returns null. */
void *reallocate(void *old, size_t size);
