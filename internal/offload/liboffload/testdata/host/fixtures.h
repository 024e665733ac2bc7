/* The image and the kernel for each task. The paths are relative to the repository's testdata folder, where the programs run. */
#include <stdio.h>
#include <stdlib.h>

#include "offload.h"

static const struct {
  const char *image, *kernel;
  int argument; /* an int to pass, or 0 for none */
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
  if (!file) {
    perror(kernels[what].image);
    exit(1);
  }
  *size = fread(data, 1, ROOM, file);
  fclose(file);
  return data;
}
