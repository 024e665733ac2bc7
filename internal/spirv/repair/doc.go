// Package repair rewrites what compilers get wrong, and what some drivers don't
// take, into plain SPIR-V with the same meaning.
//
// Each pass takes a spirv.Editor and reports whether it changed anything, so that an
// image that needs nothing reaches its driver byte for byte as it came.
package repair
