#include <stdint.h>

/* No Level Zero call takes more words. */
enum { ZT_ARGS = 14, ZT_SLOTS = 256 };

/* Returns a function that passes its arguments and slot to Go. */
void *zt_trampoline(int slot);
uint32_t zt_forward(void *function, uintptr_t *args);
static inline void *zt_pointer(uintptr_t address) { return (void *)address; }
