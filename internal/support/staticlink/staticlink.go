// Package staticlink reports whether the program is statically linked, which limits what it can load.
//
// A static program can open a shared library that has no dependencies, and the CPU device can build its
// binaries that way. It can't open the Level Zero loader, which would bring in a second C library and crash.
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
