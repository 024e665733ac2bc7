/* Each kernel's first parameter is its result. cases.go has the sizes. */

/* Streaming */

kernel void triad(global float *a, global const float *b, global const float *c, float s, int n) {
  int i = get_global_id(0);
  if (i < n) a[i] = b[i] + s * c[i];
}

kernel void scale_doubles(global double2 *out, global const double2 *in) {
  size_t i = get_global_id(0);
  out[i] = in[i] * 1.5 + in[i].yx;
}

kernel void grey(global uchar *out, global const uchar4 *pixels) {
  size_t i = get_global_id(0);
  uchar4 p = pixels[i];
  out[i] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
}

/* Stencils with edge tests */

kernel void heat(global float *out, global const float *in, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x == 0 || y == 0 || x == w - 1 || y == h - 1) out[i] = in[i];
  else out[i] = in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - w] + in[i + w] - 4 * in[i]);
}

kernel void heat_by_rows(global float *out, global const float *in, int n) {
  int row = get_global_id(0), column = get_global_id(1), i = row * n + column;
  if (row > 0 && column > 0 && row < n - 1 && column < n - 1) out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

kernel void blur(global float *out, global const float *in, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
  for (int j = -2; j <= 2; j++)
    for (int i = -2; i <= 2; i++) sum += in[clamp(y + j, 0, h - 1) * w + clamp(x + i, 0, w - 1)];
  out[y * w + x] = sum / 25;
}

kernel void life(global uchar *out, global const uchar *in, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), around = 0;
  for (int j = y - 1; j <= y + 1; j++)
    for (int i = x - 1; i <= x + 1; i++)
      if (i >= 0 && i < w && j >= 0 && j < h) around += in[j * w + i] & 1;
  out[y * w + x] = around == 3 || (around == 4 && (in[y * w + x] & 1));
}

/* Trees in local memory */

kernel void sum(global float *out, global const float *in, local float *part) {
  uint l = get_local_id(0);
  part[l] = in[get_global_id(0)];
  for (uint s = get_local_size(0) / 2; s > 0; s /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < s) part[l] += part[l + s];
  }
  if (l == 0) out[get_group_id(0)] = part[0];
}

kernel void dot_product(global float *out, global const float *a, global const float *b, int n) {
  local float part[256];
  int l = get_local_id(0), start = get_group_id(0) * n;
  float sum = 0;
  for (int i = l; i < n; i += 256) sum += a[start + i] * b[start + i];
  part[l] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int s = 128; s > 0; s >>= 1) {
    if (l < s) part[l] += part[l + s];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (l == 0) out[get_group_id(0)] = part[0];
}

kernel void prefix_sum(global uint *out, global const uint *in, local uint *part) {
  uint l = get_local_id(0);
  part[l] = in[get_global_id(0)];
  for (uint step = 1; step < get_local_size(0); step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = l >= step ? part[l - step] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    part[l] += before;
  }
  out[get_global_id(0)] = part[l];
}

/* Tiles */

kernel void tiled_product(global float *c, global const float *a, global const float *b, int n) {
  local float left[16][16], right[16][16];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int t = 0; t < n; t += 16) {
    left[y][x] = a[row * n + t + x];
    right[y][x] = b[(t + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void transpose(global float *out, global const float *in, int n) {
  local float tile[16][17];
  int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}

/* Uniform inner loops */

kernel void bodies(global float4 *pull, global const float4 *at, int n) {
  float4 own = at[get_global_id(0)];
  float3 sum = 0;
  for (int j = 0; j < n; j++) {
    float3 d = at[j].xyz - own.xyz;
    float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
    sum += d * (at[j].w * inverse * inverse * inverse);
  }
  pull[get_global_id(0)] = (float4)(sum, 0);
}

kernel void plain_product(global float *c, global const float *a, global const float *b, int n) {
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

kernel void row_products(global float *out, global const float *matrix, global const float *x, int n) {
  int row = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += matrix[row * n + k] * x[k];
  out[row] = sum;
}

kernel void filter(global float *out, global const float *in, global const float *taps, int n) {
  int i = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += taps[k] * in[i + k];
  out[i] = sum;
}

/* Divergent loops */

kernel void mandelbrot(global int *out, int w, int limit) {
#pragma OPENCL FP_CONTRACT OFF
  int px = get_global_id(0), py = get_global_id(1), turns = 0;
  float cx = px * 0x1.8p-9f - 2, cy = py * 0x1.8p-9f - 1.5f, x = 0, y = 0;
  for (; turns < limit && x * x + y * y < 4; turns++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  out[py * w + px] = turns;
}

kernel void collatz(global int *out) {
  ulong x = get_global_id(0) + 1;
  int steps = 0;
  for (; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x / 2;
  out[get_global_id(0)] = steps;
}

kernel void search(global int *out, global const float *keys, global const float *sorted, int n) {
  float key = keys[get_global_id(0)];
  int low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  out[get_global_id(0)] = low;
}

kernel void sparse_rows(global float *out, global const float *values, global const float *x, global const uint *columns) {
  int row = get_global_id(0);
  float sum = 0;
  for (int k = 8 * row, end = k + (columns[row] & 7); k < end; k++) sum += values[k] * x[columns[k] & 0xfff];
  out[row] = sum;
}

kernel void primes(global int *out) {
  uint x = get_global_id(0) + 2, d = 2;
  while (d * d <= x && x % d) d++;
  out[get_global_id(0)] = d * d > x;
}

/* Transcendentals */

static float normal(float x) {
  float t = 1 / (1 + 0.2316419f * fabs(x));
  float tail = 0.39894228f * exp(-0.5f * x * x) * t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  return x > 0 ? 1 - tail : tail;
}

kernel void options(global float *price, global const float *a, global const float *b) {
  size_t i = get_global_id(0);
  float spot = 10 + 20 * a[i], years = 0.25f + b[i], spread = 0.3f * sqrt(years);
  float d = (log(spot / 20) + 0.065f * years) / spread;
  price[i] = spot * normal(d) - 20 * exp(-0.02f * years) * normal(d - spread);
}

kernel void waves(global float *out, global const float *a, global const float *b) {
  size_t i = get_global_id(0);
  out[i] = sin(20 * a[i]) * cos(20 * b[i]) + pow(a[i] + 1, b[i]) + tanh(a[i] - b[i]);
}

kernel void softplus(global double *out, global const float *a) {
  size_t i = get_global_id(0);
  out[i] = log(1 + exp(8 * (double)a[i] - 4));
}

/* Atomics */

kernel void histogram(global uint *bins, global const uint *in, int n) {
  local uint own[256];
  own[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < n; i++) atomic_inc(&own[in[(get_group_id(0) * n + i) * 256 + get_local_id(0)] & 255]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}

kernel void scattered_counts(global uint *bins, global const uint *in) { atomic_inc(&bins[in[get_global_id(0)] & 0xffff]); }

kernel void count_above(global uint *count, global const float *in) {
  if (in[get_global_id(0)] > 0.75f) atomic_inc(count);
}
