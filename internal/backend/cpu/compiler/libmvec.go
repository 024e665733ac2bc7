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

import (
	"runtime"

	"github.com/zeoffload/zeoffload/internal/support/staticlink"
)

// mathsSource is where a binary gets the C library's maths functions.
type mathsSource int

const (
	noMaths     mathsSource = iota // it calls none, so any process can load it
	lentMaths                      // a statically linked program lends it its own
	sharedMaths                    // libm
	vectorMaths                    // libm, and glibc's libmvec for vectors
)

func (m mathsSource) String() string {
	return [...]string{"no maths library", "a static program's maths functions", "libm", "libm and libmvec"}[m]
}

// availableMaths returns the best source that this process has. It asks each time: a thread that waited
// in a sync.Once might hold the dynamic loader's lock, which the thread inside it needs.
func availableMaths() mathsSource {
	switch {
	case staticlink.IsStatic():
		return lentMaths
	case runtime.GOARCH == "amd64" && C.has_vector_maths() != 0:
		return vectorMaths
	}
	return sharedMaths
}
