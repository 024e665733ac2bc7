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

import "sync"

var hasVectorMaths = sync.OnceValue(func() bool { return C.has_vector_maths() != 0 })
