#include <stdio.h>

#include "offload.h"

/* Each work-item has 256 KiB of private memory. */
static const char *answer(void) {
  int answers[ANSWERS], length = 1 << 16;
#pragma omp target teams distribute parallel for map(from : answers)
  for (int i = 0; i < ANSWERS; i++) {
    volatile int large[1 << 16];
    large[i * 1021 % length] = 42;
    answers[i] = large[i * 1021 % length];
  }
  return check_answers(answers);
}

const char *offload(task what, int times) {
  const char *error = NULL;
  for (int i = 0; i < times && !error; i++) {
    if (what == ANSWER) {
      error = answer();
      continue;
    }
#pragma omp target
    {
      printf("on the device\n");
      if (what == FAULT) *(volatile int *)64 = 1;
      for (volatile task now = what; now == SPIN;) continue;
    }
  }
  return error;
}
