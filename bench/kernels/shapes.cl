/* Small models of the shapes that are hardest to run in SIMD lanes. Each kernel's first parameter is its result. */

/* Each work-item walks a row of its own, and accumulates in memory. */
kernel void row_walk(global float *total, global const float *m, global const float *w, int n) {
  int r = get_global_id(0);
  if (r >= n) return;
  for (int c = 0; c < n; c++) total[r] += m[r * n + c] * w[c];
}

/* A merge of float4 records, behind cursors that depend on the data. */
kernel void cursors4(global float4 *out, global const float4 *in, int run) {
  int start = get_global_id(0) * 2 * run, p = start, q = start + run;
  float4 carry = 0;
  for (int o = start; p < start + run && q < start + 2 * run; o++) {
    float4 a = in[p], b = in[q];
    out[o] = fmin(a, b.wzyx) + carry;
    carry = fmax(a, b);
    if (a.x < b.x) p++; else q++;
  }
}

/* A group of 8 by 8 stages tiles of float2 and float4, which it indexes by its flattened id. */
__attribute__((reqd_work_group_size(8, 8, 1)))
kernel void narrow_tile(global float2 *c, global const float2 *a, global const float4 *b, int n) {
  local float2 ta[32 * 8];
  local float4 tb[32 * 8];
  int x = get_local_id(0), y = get_local_id(1), flat = x + 8 * y, col = flat % 8, row = flat / 8;
  float2 s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  for (int k0 = 0; k0 < n; k0 += 32) {
    for (int i = 0; i < 4; i++) {
      int k = row * 4 + i;
      ta[k * 8 + col] = a[(k0 + k) * (n / 2) + get_group_id(0) * 8 + col];
      tb[k * 8 + col] = b[(k0 + k) * (n / 4) + get_group_id(1) * 8 + col];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 32; k++) {
      float2 u = ta[k * 8 + x];
      float4 v = tb[k * 8 + y];
      s0 += u * v.x, s1 += u * v.y, s2 += u * v.z, s3 += u * v.w;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  global float2 *to = c + get_global_id(1) * 4 * (n / 2) + get_global_id(0);
  to[0] = s0, to[n / 2] = s1, to[n] = s2, to[3 * (n / 2)] = s3;
}

/* A required size of sub-group, with one collective after the loop. */
__attribute__((intel_reqd_sub_group_size(16)))
kernel void subgroup_dot(global float *out, global const uchar *w, global const float *x, int n) {
  float s = 0;
  for (int i = get_sub_group_local_id(); i < n; i += 16) s += (w[get_group_id(0) * n + i] & 15) * x[i];
  s = sub_group_reduce_add(s);
  if (!get_sub_group_local_id()) out[get_group_id(0)] = s;
}

/* Sixteen streams of float4, a group's width apart, with an index that may wrap. */
kernel void streams4(global float *out, global const float4 *in) {
  uint at = get_group_id(0) * get_local_size(0) * 16 + get_local_id(0);
  float4 s = 0;
#pragma unroll
  for (int i = 0; i < 16; i++, at += get_local_size(0)) s += in[at];
  out[get_global_id(0)] = s.x + s.y + s.z + s.w;
}

/* 160 calls of exp in one straight line. */
#define RATE(i) out[(i) * n + id] = exp(0.01 * (i) + (1 + (i) % 3) * l - (100.0 + (i)) * r);
#define RATES_8(i) RATE(i) RATE(i + 1) RATE(i + 2) RATE(i + 3) RATE(i + 4) RATE(i + 5) RATE(i + 6) RATE(i + 7)
#define RATES_32(i) RATES_8(i) RATES_8(i + 8) RATES_8(i + 16) RATES_8(i + 24)
kernel void many_exp(global double *out, global const double *in) {
  const size_t id = get_global_id(0), n = 13824;
  double l = log(in[id]), r = 1 / in[id];
  RATES_32(0) RATES_32(32) RATES_32(64) RATES_32(96) RATES_32(128)
}
