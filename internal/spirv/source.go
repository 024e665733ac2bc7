package spirv

import (
	"slices"
	"strings"
)

// systemFolders hold the headers of the C, C++ and SYCL libraries, and a compiler's own.
var systemFolders = []string{"/usr/include/", "/include/c++/", "/lib/clang/", "/include/sycl/"}

// IsSystemHeader reports whether the file of an OpLine is a system header rather than the user's code.
func IsSystemHeader(path string) bool {
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.Contains(path, folder) })
}
