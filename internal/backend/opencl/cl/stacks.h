#include <stddef.h>

/* Sets the size of the stack that new threads get by default. Returns the size before, or zero if it has failed. */
size_t zocl_set_default_stack(size_t size);
