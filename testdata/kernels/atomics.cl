#include "kernel.h"
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

KERNEL(shared_cells) {
  START
  atomic_add(&out[0], a), atomic_sub(&out[1], b), atomic_inc(&out[2]), atomic_dec(&out[3]);
  atomic_or(&out[4], 1u << a % 29), atomic_xor(&out[5], c), atomic_max(&out[6], a), atomic_min((global int *)&out[7], (int)a);
  if (a & 1) atomic_max((global int *)&out[8], (int)b);
  atom_add((global ulong *)&out[10], (ulong)a << 8), atom_max((global long *)&out[12], SPREAD(a));
  atomic_add(&out[items + a % 16], 1);
  out[2 * items + atomic_inc(&out[14])] = 7; /* each gets a place of its own */
  uint old = 0, seen;
  while ((seen = atomic_cmpxchg(&out[15], old, old + b)) != old) old = seen;
}

KERNEL(own_cells) {
  START
  global atomic_uint *cell = (global atomic_uint *)&out[20 * items + id];
  atomic_store_explicit(cell, a, memory_order_release, memory_scope_device);
  put(atomic_fetch_and(cell, b)), put(atomic_exchange(cell, c)), put(atomic_fetch_min(cell, a)), put(atomic_load(cell));
  uint expected = b & 1 ? min(a, c) : 5;
  put(atomic_compare_exchange_strong(cell, &expected, 9)), put(expected);
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  putf(atomic_xchg((global float *)&out[21 * items + id], 1.5f));
}

KERNEL(histogram) {
  START
  local uint bins[8], count;
  if (lid < 8) bins[lid] = 0;
  if (lid == 0) count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&bins[a % 8]);
  if (b & 1) scratch[atomic_add(&count, 1)] = 3;
  barrier(CLK_LOCAL_MEM_FENCE);
  put(bins[lid % 8]), put(lid < count ? scratch[lid] : 0);
}

SHAPED(collectives, 10, 4, 1) {
  START
  put(work_group_reduce_add(a)), put(work_group_reduce_min((int)a)), put(work_group_reduce_max(a));
  put(work_group_scan_inclusive_add(b)), put(work_group_scan_exclusive_add(b)), put(work_group_scan_exclusive_min(c));
  put64(work_group_scan_inclusive_max(SPREAD(a))), putf(work_group_reduce_add((float)(a >> 24))), putd(work_group_scan_exclusive_max((double)(int)c));
  put(work_group_any(a % 50 == 0) != 0), put(work_group_all(a % 50 != 1) != 0), put(work_group_broadcast(a, 7, 2));
  uint sum = 0;
  for (int i = 0; i < n % 5; i++) sum += work_group_reduce_add(sum + c);
  put(sum);
}
