package compiler

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>

// The newest of the functions that we use came with glibc 2.35.
static int has_vector_maths(void) {
  void *library = dlopen("libmvec.so.1", RTLD_LAZY | RTLD_LOCAL);
  return library && dlsym(library, "_ZGVbN4v_tanhf");
}
*/
import "C"

import "github.com/zeoffload/zeoffload/internal/support/staticlink"

// hasVectorMaths asks each time. A thread that waited in a sync.Once might hold the
// dynamic loader's lock, which the thread inside it needs.
func hasVectorMaths() bool { return !staticlink.IsStatic() && C.has_vector_maths() != 0 }
