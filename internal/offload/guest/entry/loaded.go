//go:build sharedlibrary

package entry

// loaded is the library's constructor, by the linker's -E, in place of the one
// that starts Go's runtime. It passes that one to zeoffload_loaded, with the
// runtime's table of signals. It is called as a C function, and never from Go.
// It links only with the flags in mk/lib.mk, hence the build tag.
func loaded()
