#include "kernel.h"
#define OF(size) __attribute__((intel_reqd_sub_group_size(size)))

#define OVERLOAD __attribute__((overloadable, convergent))
OVERLOAD uint intel_sub_group_shuffle(uint, uint), OVERLOAD intel_sub_group_shuffle_up(uint, uint, uint);
OVERLOAD uint intel_sub_group_shuffle_down(uint, uint, uint);
OVERLOAD uint2 intel_sub_group_block_read2(global const uint *);

OF(8) KERNEL(together) {
  START
  put(get_sub_group_size()), put(get_max_sub_group_size()), put(get_num_sub_groups()), put(get_sub_group_id()), put(get_sub_group_local_id());
  put(sub_group_reduce_add(a)), put(sub_group_reduce_min((int)a)), put(sub_group_scan_inclusive_add(b)), put(sub_group_scan_exclusive_max(c));
  putf(sub_group_reduce_max(REAL(a))), put64(sub_group_broadcast(SPREAD(a), 3)), put(sub_group_any(a % 9 == 0) != 0), put(sub_group_all(a % 9) != 0);
  scratch[lid] = a;
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  put(scratch[lid ^ 5]);
  uint sum = 0;
  for (uint i = 0; i <= get_sub_group_id(); i++) sum += sub_group_reduce_add(sum + b);
  put(sum);
  barrier(CLK_LOCAL_MEM_FENCE);
  put(scratch[39 - lid]);
}

OF(16) KERNEL(last_is_short) {
  START
  put(get_sub_group_size()), put(get_num_sub_groups()), put(sub_group_reduce_add(a)), put(sub_group_scan_exclusive_add(b));
}

OF(8) KERNEL(shuffles) {
  START
  put(sub_group_shuffle(a, b % 8)), put(sub_group_shuffle_xor(a, 3));
  uint up = sub_group_shuffle_up(a, 2), down = sub_group_shuffle_down(a, 3);
  put(lid % 8 >= 2 ? up : 0), put(lid % 8 < 5 ? down : 0);
  put(intel_sub_group_shuffle(a, c % 8)), put(intel_sub_group_shuffle_down(a, b, 3)), put(intel_sub_group_shuffle_up(a, b, 2));
  uint2 block = intel_sub_group_block_read2(in + 16 * get_sub_group_id());
  put(block.x), put(block.y);
}

OF(8) KERNEL(apart) {
  START
  uint4 odd = sub_group_ballot(a & 1);
  put(odd.x), put(sub_group_ballot_bit_count(odd)), put(sub_group_ballot_exclusive_scan(odd)), put(sub_group_inverse_ballot(odd) != 0);
  put(get_sub_group_lt_mask().x), put(get_sub_group_eq_mask().x), put(sub_group_clustered_reduce_add(a, 4));
  if (b & 1) {
    put(sub_group_non_uniform_reduce_add(a)), put(sub_group_elect() != 0), put(sub_group_broadcast_first(c));
  } else {
    put(sub_group_non_uniform_scan_inclusive_xor(a)), put(sub_group_ballot(1).x), put(sub_group_non_uniform_all_equal(c & 1) != 0);
  }
  row = 20;
  put(sub_group_non_uniform_reduce_mul(a | 1));
}
