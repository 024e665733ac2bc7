// Lloyd's algorithm for k-means, on the colours of a picture. One round is assign, sum and recenter.

typedef struct {
  float4 color;
  uint pixels;
} Cluster;

// Integers make the sums exact, so the result doesn't depend on how the work is divided.
typedef struct {
  ulong4 color;
  uint pixels;
} Sum;

// Set by assign if any pixel has changed its cluster.
global atomic_uint changed;

// Labels each pixel with its nearest cluster.
kernel void assign(global const uchar4 *pixels, uint count, global const Cluster *clusters, uint k, global uchar *labels) {
  size_t i = get_global_id(0);
  if (i >= count) return;
  float4 color = convert_float4(pixels[i]);
  uint nearest = 0;
  float least = INFINITY;
  for (uint c = 0; c < k; c++) {
    float4 difference = color - clusters[c].color;
    float distance = dot(difference, difference);
    if (distance < least) {
      least = distance;
      nearest = c;
    }
  }
  if (labels[i] != nearest) {
    labels[i] = nearest;
    atomic_store_explicit(&changed, 1, memory_order_relaxed, memory_scope_device);
  }
}

// Each work-item adds up a share of the pixels, into k sums of its own.
kernel void sum(global const uchar4 *pixels, uint count, global const uchar *labels, uint k, global Sum *sums) {
  global Sum *own = sums + get_global_id(0) * k;
  for (uint c = 0; c < k; c++) own[c] = (Sum){0};
  for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) {
    own[labels[i]].color += convert_ulong4(pixels[i]);
    own[labels[i]].pixels++;
  }
}

// Moves each cluster to the mean of its pixels. One that has none stays where it is.
kernel void recenter(global const Sum *sums, uint shares, uint k, global Cluster *clusters) {
  size_t c = get_global_id(0);
  if (c >= k) return;
  Sum total = {0};
  for (uint share = 0; share < shares; share++) {
    total.color += sums[share * k + c].color;
    total.pixels += sums[share * k + c].pixels;
  }
  clusters[c].pixels = total.pixels;
  if (total.pixels > 0) clusters[c].color = convert_float4(total.color) / total.pixels;
}
