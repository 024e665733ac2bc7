/* Tripwires: protected pages that note the first access to them, and then let it go on. Package check lays
 * them over results that the host has not waited for. */
#ifndef ZECPU_TRIPWIRE_H
#define ZECPU_TRIPWIRE_H

#include <stdint.h>

typedef struct {
  uintptr_t start, size; /* whole pages, which are readable and writable when no wire is on them */
  int protection;
  uintptr_t address, pc; /* of the first access, or zero */
} zecpu_tripwire;

/* Protects the pages of each wire in turn. The array must last until zecpu_disarm, which must come before the next call. */
void zecpu_arm(zecpu_tripwire *wires, uint32_t count);

void zecpu_disarm(void);

/* Copies writable pages to an empty file, and maps the file in their place. A thread that writes to them meanwhile is
 * held in the signal handler, and then tries again. Returns an errno, or zero. */
int zecpu_move_to_file(char *pages, uint64_t size, int fd);

/* For a signal handler, after an access that a page's protection forbade. Returns whether to try it again. */
int zecpu_trip(uintptr_t address, uintptr_t pc);

/* Writes where an instruction is, as a file and an offset, or else an empty string. */
void zecpu_locate(uintptr_t pc, char *text, uint64_t size);

#endif
