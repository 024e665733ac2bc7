// Package repair has the SPIR-V to SPIR-V passes that work around bugs in compilers and gaps in drivers. They
// run before an image reaches a driver, so every device benefits from them.
//
//   - TypePointers lowers untyped pointers to typed ones.
//   - NarrowIntegers lowers integers of odd widths to the usual widths.
//   - IndirectCalls translates host function pointers in OpenMP images from clang 22.
//   - RefuseMiscompiles detects known miscompiles that can't be repaired.
//   - DetachInitialValues moves the addresses of imports out of initial values.
//   - DeclarePrintf makes a driver allocate a printf buffer for a kernel.
//   - ForDriver rewrites what the CPU device accepts but a GPU's driver doesn't.
//
// Most passes take a spirv.Editor and report whether they changed anything. If none did, the driver gets the
// original image, byte for byte.
package repair
