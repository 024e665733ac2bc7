// Two-dimensional images: every kind of access, and the forms that those take in real kernels.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "access.h"

ACCESS(image2d_t, xy, WITH_SAMPLER)

constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;

static __attribute__((noinline)) float4 fetch(read_only image2d_t image, sampler_t sampler, float2 at) {
  return read_imagef(image, sampler, at);
}

// The samplers are constants: one at program scope that passes through a function, and one in the kernel.
kernel void constants(global float4 *out, global const float4 *at, read_only image2d_t image, int how) {
  const sampler_t bordered = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  size_t i = get_global_id(0);
  out[i] = how ? fetch(image, smooth, at[i].xy) : read_imagef(image, bordered, at[i].xy);
}

// Each texel of the image is doubled, as halves, and then read back into the depth image.
kernel void in_place(read_write image2d_t image, write_only image2d_depth_t depth) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imageh(image, at, read_imageh(image, at) * 2.0h);
  write_imagef(depth, at, read_imagef(image, at).y);
}

kernel void describe(global int *out, read_only image2d_t image, read_only image2d_depth_t depth) {
  out[0] = get_image_width(image);
  out[1] = get_image_height(image);
  vstore2(get_image_dim(depth), 1, out);
  out[4] = get_image_channel_order(image);
  out[5] = get_image_channel_data_type(image);
  out[6] = get_image_channel_order(depth);
  out[7] = read_imagef(depth, (int2)(1, 0));
}
