/* Every kernel here has these parameters, and runs as 3 groups along x, and 2
 * along each other dimension in which its group is larger than one.
 *
 *   out      128 rows of zeros, each with a word for each work-item
 *   in       4096 random words
 *   n        37
 *   scratch  1024 words
 *
 * put writes the work-item's word in the next row. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define SHAPED(name, x, y, z) \
  __attribute__((reqd_work_group_size(x, y, z))) kernel void name(global uint *out, global const uint *in, int n, local uint *scratch)
#define KERNEL(name) SHAPED(name, 40, 1, 1)

#define START                                                                                                \
  const uint items = get_global_size(0) * get_global_size(1) * get_global_size(2);                           \
  const uint id = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0); \
  const uint lid = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0); \
  const uint a = in[id], b = in[id + 1000], c = in[id + 2000];                                               \
  uint row = 0;
#define put(x) (out[row++ * items + id] = (uint)(x))
#define put64(x) ({ ulong wide_ = (x); put(wide_ * 0x9e3779b97f4a7c15ul >> 32); })
#define putf(x) put(as_uint((float)(x)))
#define putd(x) put64(as_ulong((double)(x)))
#define puth(x) put(as_ushort((half)(x)))

/* Random numbers of all sizes, which take in the ends of each type's range. */
#define SPREAD(x) ((long)((ulong)(x) * 0x2545f4914f6cdd1dul) >> ((x) & 63))
#define REAL(x) ((float)(int)(x) / 16777216)
#define NOINLINE __attribute__((noinline))
