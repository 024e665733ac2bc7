// Needs the C library's maths functions, and is vectorized. It gives the tangents of whole numbers, in thousandths.
kernel void tangents(global int *out) {
  size_t i = get_global_id(0);
  out[i] = (int)floor(1000 * tan((double)i));
}
