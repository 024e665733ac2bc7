#include "kernel.h"
#define WAIT barrier(CLK_LOCAL_MEM_FENCE)

SHAPED(tree, 64, 1, 1) {
  START
  scratch[lid] = a;
  for (uint s = get_local_size(0) / 2; s > 0; s /= 2) {
    WAIT;
    if (lid < s) scratch[lid] += scratch[lid + s];
  }
  WAIT;
  put(scratch[0]), put(b);
}

KERNEL(scan) {
  START
  local uint sums[40];
  sums[lid] = a;
  for (uint step = 1; step < 40; step *= 2) {
    WAIT;
    uint other = lid >= step ? sums[lid - step] : 0;
    WAIT;
    sums[lid] += other;
  }
  put(sums[lid]);
}

SHAPED(tiles, 8, 8, 1) {
  START
  local uint left[8][8], right[8][9];
  uint x = get_local_id(0), y = get_local_id(1), sum = 0;
  for (int t = 0; t < n; t += 8) {
    left[y][x] = in[get_global_id(1) * 64 + t + x], right[x][y] = in[(t + y) * 24 + get_global_id(0)];
    WAIT;
    for (int k = 0; k < 8; k++) sum += left[y][k] * right[x][k];
    WAIT;
  }
  put(sum);
}

NOINLINE uint from_next(local uint *scratch, uint lid, uint x) {
  scratch[lid] = x;
  WAIT;
  x = scratch[(lid + 1) % 40];
  WAIT;
  return x;
}

KERNEL(under_conditions) {
  START
  uint own[5] = {a, b, c, 4, 5}, x = a;
  double kept = (double)a / 3;
  bool odd = b & 1;
  if (get_group_id(0) == 1) x = from_next(scratch, lid, x);
  else if (n > 100) WAIT;
  for (uint i = 0; i < in[get_group_id(0)] % 4 + 1; i++) {
    own[x % 5] += from_next(scratch, lid, own[i]);
    if (odd) x += i;
    if (i == get_group_id(0) + 1) break;
  }
  for (int i = 0; i < 5; i++) put(own[i]);
  put(x), putd(kept), put(odd);
}

KERNEL(until_settled) {
  START
  local uint changed;
  uint x = a % 1000, turns = 0;
  do {
    uint other = from_next(scratch, lid, x);
    if (lid == 0) changed = 0;
    WAIT;
    if (other < x) x = other, changed = 1;
    WAIT;
    turns++;
  } while (changed);
  put(x), put(turns);
}

SHAPED(uniform_by_value, 6, 3, 2) {
  START
  scratch[lid] = a;
  WAIT;
  uint turns = scratch[lid - lid % 36] % 3 + 1, sum = 0; /* the same for all, though no analysis can tell */
  for (uint i = 0; i < turns; i++) {
    sum += scratch[(lid + i) % 36];
    WAIT;
    scratch[lid] = sum;
    WAIT;
  }
  put(sum);
}

KERNEL(async_copy_of_an_array) {
  START
  local uint own[40];
  own[lid] = a;
  WAIT;
  if (get_group_id(0) == 0) {
    event_t e = async_work_group_copy(out, own, 40, 0);
    wait_group_events(1, &e);
  }
}

KERNEL(async_copies) {
  START
  local uint2 pairs[50];
  event_t e = async_work_group_copy(scratch, in + 100 * get_group_id(0), 90, 0);
  e = async_work_group_strided_copy(pairs, (global const uint2 *)in, 50, 3, e);
  wait_group_events(1, &e);
  put(scratch[89 - lid]), put(pairs[lid + 10].y);
  e = async_work_group_copy((global uint2 *)(out + 12 * items) + 50 * get_group_id(0), pairs, 50, 0);
  wait_group_events(1, &e);
  e = async_work_group_strided_copy(out + 8 * items + get_group_id(0), scratch, 70, 3, 0);
  wait_group_events(1, &e);
}

/* Most of each row has nothing to do between two barriers, but not always the end of it. */
SHAPED(idle_stretches, 70, 3, 1) {
  START
  const int x = get_local_id(0), y = get_local_id(1);
  local uint *own = scratch + 140 * y;
  own[x] = a, own[70 + x] = b;
  WAIT;
  if (x < n - 9 * y) own[x] += own[x + 70];
  for (int s = n; s > 0; s /= 2) {
    WAIT;
    if (x < s - y && own[x + s] > own[x]) own[x] = own[x + s];
    WAIT;
    if (x == s + 20) own[70 + x] += 5;
    WAIT;
    if (x <= s) own[x] ^= 1;
    else if (x > 60) own[x] += s;
    WAIT;
    if (x > s + 30) own[70 + x] *= 3;
  }
  WAIT;
  put(own[69 - x]), put(own[139 - x]), put(c);
}

/* x is the row of each matrix here, so lanes do better along y. */
SHAPED(rows_along_x, 3, 20, 2) {
  const uint x = get_global_id(0), y = get_global_id(1), height = get_global_size(1);
  const uint id = (get_global_id(2) * get_global_size(0) + x) * height + y;
  const uint lid = (get_local_id(2) * get_local_size(0) + get_local_id(0)) * get_local_size(1) + get_local_id(1);
  uint sum = get_local_linear_id() + 1000 * get_global_linear_id() + (get_group_id(0) << 20) + (get_num_groups(1) << 24);
  scratch[lid] = in[id];
  WAIT;
  for (int k = 0; k < n; k++) sum += in[x * n + k] * in[k * height + y];
  out[id] = sum + scratch[119 - lid];
}
