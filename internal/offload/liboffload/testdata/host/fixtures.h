/* Each task as a kernel of the repository's testdata folder, in which the programs run. */
#include <stdio.h>
#include <stdlib.h>

#include "offload.h"

static const struct {
  const char *image, *kernel;
  int argument; /* or 0 */
} kernels[] = {
    [ANSWER] = {"programs/traps.O2.spv", "answer"},
    [PRINT] = {"images/hello.spv", "entry"},
    [SPIN] = {"programs/traps.O2.spv", "fail", 6},
    [FAULT] = {"programs/traps.O2.spv", "fail", 1},
};

/* The caller frees the result. */
static void *read_image(task what, size_t *size) {
  enum { ROOM = 1 << 20 };
  void *data = malloc(ROOM);
  FILE *file = fopen(kernels[what].image, "rb");
  if (!file) perror(kernels[what].image), exit(1);
  *size = fread(data, 1, ROOM, file);
  fclose(file);
  return data;
}
