package spirv

import (
	"slices"
	"strings"
)

// systemFolders hold the headers of the C and C++ libraries, and a compiler's own.
var systemFolders = []string{"/usr/include/", "/include/c++/", "/lib/clang/"}

// IsSystemHeader reports whether a file that an OpLine names is not the user's.
func IsSystemHeader(path string) bool {
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.Contains(path, folder) })
}
