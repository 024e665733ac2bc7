/* Linked with openmp.c, liboffload.c or level_zero.c, this makes a shared library that offloads inside dlopen. */
#include "offload.h"

const char *error_at_load = "the constructor has not run";

__attribute__((constructor)) static void start(void) { error_at_load = offload(ANSWER, 1); }
