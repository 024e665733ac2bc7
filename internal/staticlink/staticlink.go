// Package staticlink tells whether the program is statically linked.
//
// Such a program can still open a shared library, which brings a second copy of
// the C library with it. That is enough for kernels. It is not for a Level Zero
// loader, which starts threads and opens libraries of its own, and crashes.
package staticlink

/*
#include <link.h>
#include <sys/auxv.h>

static int names_a_dynamic_loader(void) {
  const ElfW(Phdr) *headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
  for (unsigned long i = 0; i < getauxval(AT_PHNUM); i++)
    if (headers[i].p_type == PT_INTERP) return 1;
  return 0;
}
*/
import "C"

// IsStatic reports whether the program runs without a dynamic loader.
func IsStatic() bool { return C.names_a_dynamic_loader() == 0 }
