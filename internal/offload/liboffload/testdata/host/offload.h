/* What the scenarios ask of a C library. There is one file for each that supplies it. */
#include <stddef.h>

typedef enum {
  ANSWER, /* several groups write 42, which is checked */
  PRINT,
  SPIN, /* prints, and never ends */
  FAULT,
} task;

/* Loads an image, runs a task some times and unloads it. Returns NULL, or an error.
 * OpenMP has no way to return one, and aborts. */
const char *offload(task what, int times);

enum { ANSWERS = 64 };

static inline const char *check_answers(const int *answers) {
  for (int i = 0; i < ANSWERS; i++)
    if (answers[i] != 42) return "a wrong answer";
  return NULL;
}
