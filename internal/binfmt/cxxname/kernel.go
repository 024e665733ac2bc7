package cxxname

import (
	"regexp"
	"strings"
)

// regionKernel matches clang's name for the kernel of an OpenMP target region.
var regionKernel = regexp.MustCompile(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l(\d+)(_\d+)?$`)

// Region returns the demangled function and the line of the OpenMP target region that a kernel is named for.
func Region(kernel string) (function, line string, ok bool) {
	m := regionKernel.FindStringSubmatch(kernel)
	if m == nil {
		return "", "", false
	}
	return Demangle(m[1]), m[2], true
}

// Kernel is Demangle for the name of a kernel or of a function in an image. SYCL names a kernel
// as C++ names the RTTI string of a type, so _ZTS5Scale is Scale. OpenMP names it for its region.
func Kernel(name string) string {
	if function, line, ok := Region(name); ok {
		return "target region in " + function + " at line " + line
	}
	return strings.TrimPrefix(Demangle(name), "typeinfo name for ")
}
