// It reads one image into values[0], and writes values[1] to the first texel of another.
kernel void exchange(global float4 *values, read_only image1d_t from, sampler_t sampler, float x, write_only image1d_t to) {
  values[0] = read_imagef(from, sampler, x);
  write_imagef(to, 0, values[1]);
}

kernel void swap_channels(read_write image1d_buffer_t image) {
  int x = get_global_id(0);
  write_imagei(image, x, read_imagei(image, x).yxzw);
}
