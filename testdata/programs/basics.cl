// Kernels for the tests of the device layer and the command line.

kernel void empty(void) {}

kernel void axpy(global float *y, global const float *x, float a) {
  size_t i = get_global_id(0);
  y[i] += a * x[i];
}

// Writes each work-item's three global ids as the digits of a number.
kernel void where(global uint *out) {
  size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  out[(z * get_global_size(1) + y) * get_global_size(0) + x] = 10000 * z + 100 * y + x;
}

#ifndef PORTABLE
kernel void scalars(global double *out, char a, short b, int c, long d, float e, double f) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f;
}
#endif

typedef struct {
  char tag;
  long value;
} tagged;

kernel void composites(global long *out, tagged t, int4 v) { out[0] = t.tag, out[1] = t.value, out[2] = v.x, out[3] = v.w; }

// Reverses each group's values, through work-group memory.
kernel void reverse(global int *values, local int *scratch) {
  size_t i = get_local_id(0);
  scratch[i] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = scratch[get_local_size(0) - 1 - i];
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixed(global uint *out) {
  out[0] = get_local_size(0), out[1] = get_local_size(1);
}

global int counter = 40;

kernel void bump(void) { atomic_inc(&counter); }

// Says in flags[0] that it has started, runs until the host sets flags[1], and then bumps the counter.
kernel void linger(volatile global int *flags) {
  atomic_xchg(flags, 1);
  while (!atomic_or(flags + 1, 0)) {}
  atomic_inc(&counter);
}
