package cxxname

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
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
	if !strings.HasPrefix(name, "_ZTS") {
		return Demangle(name)
	}
	// The kernels of SYCL's own library, such as its reductions, have template arguments that fill a screen.
	const longest = 200
	readable := syclKernel(name)
	if strings.HasPrefix(readable, "sycl::") && len(readable) > longest {
		return syclKernel(name, demangle.NoTemplateParams)
	}
	return readable
}

// roundedKernel matches DPC++'s wrappers of a kernel whose range it has rounded up, and captures that kernel.
var roundedKernel = regexp.MustCompile(`^sycl::detail::(?:__pf_kernel_wrapper<|RoundedRangeKernel(?:WithKH)?<sycl::item<\d, \w+>, \d, )(.*?) ?>$`)

func syclKernel(name string, options ...demangle.Option) string {
	readable := strings.TrimPrefix(demangleWith(name, options...), "typeinfo name for ")
	readable = strings.ReplaceAll(readable, "sycl::_V1::", "sycl::") // an inline namespace
	return roundedKernel.ReplaceAllString(readable, "$1")
}
