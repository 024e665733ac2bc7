/* With one of the others, a shared library that offloads while it is being opened. */
#include "offload.h"

const char *error_at_load = "the constructor has not run";

__attribute__((constructor)) static void start(void) { error_at_load = offload(ANSWER, 1); }
