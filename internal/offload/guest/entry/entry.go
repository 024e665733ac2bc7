// Package entry is the assembly that package guest needs, which a package that uses cgo can't hold.
package entry

// ReserveStack grows the calling goroutine's stack to 2 MiB, without touching it.
func ReserveStack()
