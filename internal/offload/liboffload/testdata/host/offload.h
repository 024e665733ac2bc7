/* The one function through which scenarios.c offloads. openmp.c, liboffload.c and level_zero.c each implement it. */
#include <stddef.h>

typedef enum {
  ANSWER, /* several groups write 42, which is checked */
  PRINT,
  SPIN, /* prints, and never ends */
  FAULT,
} task;

/* Loads an image, runs a task the given number of times and unloads it. Returns NULL, or an
 * error message. OpenMP has no way to return an error, so there a failure aborts. */
const char *offload(task what, int times);

enum { ANSWERS = 64 };

static inline const char *check_answers(const int *answers) {
  for (int i = 0; i < ANSWERS; i++)
    if (answers[i] != 42) return "a wrong answer";
  return NULL;
}
