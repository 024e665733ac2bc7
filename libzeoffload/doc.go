// Package libzeoffload is the code of libzeoffload.so, the one Go shared library behind all of zeoffload's
// C libraries. A process can hold only one Go runtime, so libomptarget, libLLVMOffload and libze_cpu are thin
// shims in C that call the functions exported here:
//
//	the program calls    the shim in                   which calls        which calls
//	olCreateQueue        cmd/libzeoffload/ol           zeo_olCreateQueue  package liboffload
//	__tgt_target_kernel  cmd/libzeoffload/omptarget    zeo_omp_launch     package omptarget
//
// The Go files here only convert between C's types and Go's. Package guest starts
// Go's runtime without disturbing the program that it is loaded into.
//
// A vendor builds their own libzeoffload.so from a main package that calls Extend:
//
//	func init() { libzeoffload.Extend(acme.Extension) }
//	func main() {}
//
// It needs the build flags in examples/acme/Makefile, and replaces the file beside the shims.
package libzeoffload
