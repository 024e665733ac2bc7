// Package conformance holds the tests of what kernels compute on the CPU device.
//
// They build each kernel in several modes, such as vectorized, scalar and checked. The expected
// values come from OpenCL runtimes, from models in Go, or from the same kernel unoptimised.
// As in every test binary, the compiler verifies its IR after each pass.
package conformance
