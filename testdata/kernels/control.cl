#include "kernel.h"

KERNEL(branches) {
  START
  uint x = 0;
  if (a & 1) {
    if (b & 1) x = in[a % 4096];
    else if (n > 30) x = b / (c % 7 + 1);
  } else if (id > 50) {
    out[5 * items + id] = c;
    return;
  }
  put(x);
  switch (a % 9) {
  case 0: x += in[b % 4096]; /* falls through */
  case 1: x *= 3; break;
  case 4: case 7: x = in[id + 7]; break;
  case 8: return;
  default: x ^= n;
  }
  put(x), put(c % 4 && a / (c % 4) > 1u << 30);
}

KERNEL(loops) {
  START
  uint x = a % 1000 + 1, steps = 0, sum = 0, last = 0;
  while (x != 1) x = x & 1 ? 3 * x + 1 : x / 2, steps++;
  put(steps);
  for (int i = 0; i < n; i++) {
    if (in[i] + a < b / 8) break;
    if ((c >> i % 32) & 1) continue;
    for (uint j = b % 5; j < a % 7; j++) {
      sum += in[i * 8 + j], last = i;
      if (sum % 31 == 0) goto done;
    }
  }
  sum = ~sum;
done:
  put(sum), put(last);
  uint p = a, q = b, r = c;
  for (uint i = 0; i < c % 6; i++) { uint t = p; p = q, q = r, r = t; }
  put(p), put(q), put(r);
  for (uint i = id; i < 1000; i += items) sum += in[i];
  put(sum);
}

KERNEL(two_entries) {
  START
  uint x = a % 50, turns = 0;
  if (b & 1) goto second;
first:
  x += in[turns++] % 5;
second:
  x += in[x] % 3;
  if (x < 80) goto first;
  put(x), put(turns);
}

SHAPED(neighbours, 20, 3, 1) {
  START
  int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
  uint sum = 0;
  for (int j = -1; j <= 1; j++)
    for (int i = -2; i <= 2; i++) sum = sum * 3 + in[clamp(y + j, 0, h - 1) * w + clamp(x + i, 0, w - 1)];
  put(sum), put(x > 0 && x < w - 1 && y ? in[id - 1] + in[id + 1] - in[id - w] : 0);
  put(in[(x + 1) % w]), put(in[(id + n) & 63]), put(in[id / n]), put(in[id % n]), put(in[id >> 5]), put(in[4000 - id]);
  put(in[(uchar)(id + 200)]), put(in[200 + (char)(id + 100)]), put(in[2 * id] + in[2 * id + 1]), put(in[3 * id]), put(in[id * n % 4096]);
  put(((global const uchar *)in)[id + 1]), put(((global const short *)in)[2 * id]), put64(((global const ulong *)in)[id]);
  if (x == n) out[20 * items + y] = a;
  if (x >= n) ((global uchar *)(out + 21 * items))[id] = a;
  if (a & 1) ((global ushort *)(out + 22 * items))[items - id] = a;
  if (b & 1) ((global ulong *)(out + 24 * items))[id] = (ulong)a * b;
}

SHAPED(ids, 5, 3, 2) {
  START
  for (uint d = 0; d < 3; d++) put(get_global_id(d)), put(get_local_id(d)), put(get_group_id(d)), put(get_num_groups(d)), put(get_global_size(d));
  put(get_work_dim()), put(get_global_linear_id()), put(get_local_linear_id()), put(get_enqueued_local_size(1)), put(get_global_offset(0));
  put(get_group_id(0) * get_local_size(0) + get_local_id(0));
}

/* Each work-item reads along a row of its own. Some rows cross a page, and in some the index wraps. */
KERNEL(rows) {
  START
  uint whole = 0, ragged = 0, bytes = 0, wrapping = 0;
  ulong longs = 0;
  for (int i = 0; i < n; i++) whole = whole * 3 + in[id * (n - 5) + i];
  for (uint i = a % 3000; i < a % 3000 + b % 29; i++) ragged = ragged * 5 + in[i];
  for (int i = 0; i < n; i++) bytes = bytes * 7 + ((global const uchar *)in)[c % 16000 + i];
  for (int i = 0; i < n; i++) longs = longs * 9 + ((global const ulong *)in)[b % 2000 + i];
  for (int i = 0; i < n; i++) wrapping = wrapping * 11 + in[1000 + (char)(a + i)] + in[(uchar)(b + i)];
  put(whole), put(ragged), put(bytes), put64(longs), put(wrapping);
}

KERNEL(backwards) {
  START
  out[2 * items - 1 - id] = in[3000 - id] + ((global const uchar *)in)[999 - id];
  if (id != 50) out[id] = ((global const ulong *)in)[500 - id] >> 17;
}

/* An exact multiple is where a product with the reciprocal could fall short. */
KERNEL(one_divisor) {
  START
  for (int i = 0; i < n; i++) {
    uint d = in[i] >> i % 32 | 1, multiple = a - a % d;
    int e = i % 2 ? -(int)(d >> 1 | 2) : d >> 1 | 1, signed_multiple = (int)b - (int)b % e;
    put(multiple / d + 3 * ((multiple - 1) / d) + 5 * (~0u - id) / d);
    put(signed_multiple / e + 3 * ((signed_multiple ^ 1) / e) + 5 * ((int)c % e));
  }
}

/* LLVM gives the arms one store. */
KERNEL(edges) {
  START
  if (id < 1 || id >= items - 1 || a % 16 == 0) {
    out[n * items + id] = 1;
    return;
  }
  out[n * items + id] = in[n * 3 + id - 1] + in[n * 3 + id + 1];
}
