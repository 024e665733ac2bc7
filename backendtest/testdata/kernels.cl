// The kernels of the driver's conformance suite.

global int counter = 40;

kernel void bump(void) { counter++; }

kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }

// Each work-item writes its global id, as the decimal digits zyx, to its place in the grid.
kernel void ids(global int *out) {
  size_t x = get_global_id(0) - get_global_offset(0);
  size_t y = get_global_id(1) - get_global_offset(1);
  size_t z = get_global_id(2) - get_global_offset(2);
  out[(z * get_global_size(1) + y) * get_global_size(0) + x] = 100 * get_global_id(2) + 10 * get_global_id(1) + get_global_id(0);
}

typedef struct {
  char tag;
  long value;
} tagged;

kernel void arguments(global int *out, char a, long b, float c, tagged d, global int *maybe) {
  out[0] = a;
  out[1] = b >> 32;
  out[2] = c * 4;
  out[3] = d.tag + d.value;
  out[4] = maybe ? *maybe : -1;
}

// Reverses each group's elements, by way of two buffers in work-group memory.
kernel void reverse(global int *data, local int *first, local int *second) {
  size_t i = get_local_id(0);
  first[i] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  second[i] = first[get_local_size(0) - 1 - i];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = second[i] + first[0] - second[get_local_size(0) - 1];
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixed(global int *data) {
  local int tile[8];
  size_t i = get_local_id(1) * 4 + get_local_id(0);
  tile[i] = data[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[i] = tile[7 - i];
}

// Reads memory that no argument points to.
kernel void follow(global int *out, global const ulong *address) { *out = *(global int *)*address; }

kernel void spin(volatile global int *stop) {
  while (!*stop) {
  }
}
