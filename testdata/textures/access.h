// Every kind of access to one type of image. Work-item i uses the coordinates at[i].
// A texel is passed as its bits, and "how" chooses the built-in function.
enum { FLOAT_AT_FLOAT, FLOAT_AT_INT, INT_AT_FLOAT, FLOAT_NO_SAMPLER, UINT_NO_SAMPLER };
enum { WRITE_FLOAT, WRITE_INT, WRITE_UINT };

#define WITH_SAMPLER(lanes) \
  if (how == FLOAT_AT_FLOAT) out[i] = as_uint4(read_imagef(image, sampler, at[i].lanes)); \
  if (how == FLOAT_AT_INT) out[i] = as_uint4(read_imagef(image, sampler, whole.lanes)); \
  if (how == INT_AT_FLOAT) out[i] = as_uint4(read_imagei(image, sampler, at[i].lanes));
#define NO_SAMPLER(lanes)

#define ACCESS(type, lanes, SAMPLE) \
  kernel void read_##type(global uint4 *out, global const float4 *at, read_only type image, sampler_t sampler, int how) { \
    size_t i = get_global_id(0); \
    int4 whole = convert_int4_sat(at[i]); \
    SAMPLE(lanes) \
    if (how == FLOAT_NO_SAMPLER) out[i] = as_uint4(read_imagef(image, whole.lanes)); \
    if (how == UINT_NO_SAMPLER) out[i] = read_imageui(image, whole.lanes); \
  } \
  kernel void write_##type(global const uint4 *in, global const float4 *at, write_only type image, int how) { \
    size_t i = get_global_id(0); \
    int4 whole = convert_int4_sat(at[i]); \
    if (how == WRITE_FLOAT) write_imagef(image, whole.lanes, as_float4(in[i])); \
    if (how == WRITE_INT) write_imagei(image, whole.lanes, as_int4(in[i])); \
    if (how == WRITE_UINT) write_imageui(image, whole.lanes, in[i]); \
  }
