/* libomptarget.so: the names that clang and omp.h call, over libzeoffload.so.
 * Only what needs libomp, stdio or malloc is done here. */
#include "bridge.h"

#define EXPORT __attribute__((visibility("default")))
#define WEAK __attribute__((weak))

/* libomp's kmp_depend_info_t */
typedef struct {
  intptr_t address;
  size_t size;
  uint8_t flags;
} dependence;

/* Ends the program if it is the child of a fork, where Go has no threads. */
void refuse_child(void);

/* Replaces the compiler's number for "no device clause". */
int64_t chosen_device(int64_t device);

/* Holds the calling task until its dependences are met. */
void wait_for(void *where, int32_t count, dependence *list);

/* Never returns null. */
void *reallocate(void *old, size_t size);
