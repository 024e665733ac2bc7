// Uses pointers in each way that SPV_KHR_untyped_pointers changes.
//
// Neither clang 22 nor 23 emits that extension. The images beside this file are from clang 19 and
// the Khronos translator of DPC++ 2025.3.2, at -O0 and -O2:
//
//   clang-19 -O2 -cl-std=CL2.0 --target=spir64 -emit-llvm -c untyped.cl -o - |
//     llvm-spirv --spirv-ext=+SPV_KHR_untyped_pointers -o untyped.O2.spv
typedef struct { char tag; int values[3]; float weight; } record;

global record first = {1, {2, 3, 4}, 5.25f};
global int counter;
global int *global where = &counter;
constant int table[4] = {10, 20, 30, 40};

__attribute__((noinline)) static int sum(const int *p, int n) {
  int total = 0;
  for (int i = 0; i < n; i++) total += p[i];
  return total;
}

// The caller must not see the change.
__attribute__((noinline)) static int spoil(record r, int i) {
  r.values[i] += 100;
  return r.values[0] + r.values[1] + r.values[2];
}

kernel void k(global int *out, local int *shared) {
  local float tile[4];
  int i = get_global_id(0), own[5], exponent;
  for (int j = 0; j < 5; j++) own[j] = i * j + table[j & 3];
  tile[i] = i, shared[i] = 2 * i;
  atomic_add(where, i + 1);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  record copy = first;
  float whole, part = fract(copy.weight * i, &whole);
  frexp(whole, &exponent);
  global int *row = out + 12 * i;
  prefetch(row, 4);
  vstore4(vload4(0, table) + i, 0, row);
  row[4] = sum(own, 5) + sum(shared, 4);
  row[5] = tile[3 - i] + *(i & 1 ? &counter : &first.values[i / 2]);
  row[6] = spoil(copy, i % 3);
  row[7] = copy.values[i % 3];
  row[8] = whole;
  row[9] = exponent;
  row[10] = row == out;
  vstore_half(part, 0, (global half *)(row + 11));
}
