// The types of image that plane.cl lacks.
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#include "access.h"

ACCESS(image1d_t, x, WITH_SAMPLER)
ACCESS(image1d_array_t, xy, WITH_SAMPLER)
ACCESS(image1d_buffer_t, x, NO_SAMPLER)
ACCESS(image2d_array_t, xyzw, WITH_SAMPLER)
ACCESS(image3d_t, xyzw, WITH_SAMPLER)

kernel void describe(global int *out, image1d_t line, image1d_array_t lines, image1d_buffer_t buffer, image2d_array_t planes, image3d_t volume) {
  vstore4(get_image_dim(volume), 0, out);
  vstore2(get_image_dim(planes), 2, out);
  out[6] = get_image_array_size(planes);
  out[7] = get_image_depth(volume);
  out[8] = get_image_width(line);
  out[9] = get_image_width(lines);
  out[10] = get_image_array_size(lines);
  out[11] = get_image_width(buffer);
}
