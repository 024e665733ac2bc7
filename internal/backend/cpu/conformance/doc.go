// Package conformance holds the tests of what kernels compute on the CPU device.
package conformance
