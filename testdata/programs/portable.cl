// Kernels for the suite that runs on any device. Many GPUs have no doubles.
#define PORTABLE
#include "basics.cl"

kernel void scalars(global long *out, char a, short b, int c, long d, float e) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e * 2;
}

// Adds up what is at addresses that it finds in memory, not in its arguments.
kernel void follow(global int *sum, global const ulong *addresses, int count) {
  *sum = 0;
  for (int i = 0; i < count; i++) *sum += *(global int *)addresses[i];
}
