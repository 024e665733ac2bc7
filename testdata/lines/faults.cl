// Kernels that each fail at the line with their name, without checks. They are launched
// as 4 groups of 16, with 64 ints in out, 64 null pointers in table, and zero for zero.
#define KERNEL(name) kernel void name(global int *out, global int *global *table, int zero)
#define ID get_global_id(0)

KERNEL(store) {
  out[ID] = 1;
  table[0][ID] = 2; // in store
  out[ID] += 3;
}

KERNEL(load) {
  int x = table[0][ID]; // in load
  int y = zero * 5 + ID;
  out[ID] = x + y;
}

KERNEL(gather) {
  global int *p = table[ID];
  int x = *p; // in gather
  out[ID] = x;
}

KERNEL(scatter) {
  global int *p = table[0];
  if (ID % 3 == 1)
    p[ID * ID] = 1; // in scatter
  out[ID] = 2;
}

KERNEL(lifted) {
  global int *p = table[0];
  int sum = 0;
  for (int i = 0; i < 100 + zero; i++) {
    sum = sum * 3 + i;
    sum ^= *p; // in lifted
  }
  out[ID] = sum;
}

KERNEL(atomic) {
  out[ID] = 1;
  atomic_add(table[0], 1); // in atomic
}

KERNEL(after_barrier) {
  local int shared[16];
  shared[get_local_id(0)] = ID;
  barrier(CLK_LOCAL_MEM_FENCE);
  table[0][ID] = shared[15 - get_local_id(0)]; // in after_barrier
}

__attribute__((noinline)) void innocent(global int *p) {
  p[ID] = 4;
}

__attribute__((noinline)) void guilty(global int *p) {
  p[ID] = 4; // in callee
}

KERNEL(callee) {
  innocent(out);
  guilty(table[0]);
}

KERNEL(division) {
  out[ID] = 100 / (zero + 1);
  out[ID] += 200 / (int)(ID - 11); // in division
  out[ID] += 300 % (zero + 2);
}

KERNEL(unreachable) {
  out[ID] = 1;
  if (zero == 0) {
    printf("");
    __builtin_unreachable(); // in unreachable
  }
}

KERNEL(copy) {
  out[ID] = 1;
  __builtin_memcpy(out, table[0], 200 + zero); // in copy
}

KERNEL(print) {
  out[ID] = 1;
  printf("%s\n", (constant char *)(8 + (long)zero)); // in print
}

int descend(volatile global int *out, int depth) {
  volatile int own[8];
  own[depth & 7] = *out;
  if (own[depth & 7] == 12345)
    return 0;
  int below = descend(out, depth + 1); // in recursion
  return own[below & 7];
}

KERNEL(recursion) {
  out[ID] = descend(out, 0);
}

KERNEL(large) { volatile char own[1 << 29]; own[zero] = 1; } // in large

KERNEL(forever) {
  volatile global int *flag = out;
  while (*flag == 0) {} // in forever
}

// This leaves nothing on the stack to follow.
__attribute__((noinline)) void overwrite(global int *p, int zero) {
  volatile long own[2];
  for (int i = 0; i < 12 + zero; i++)
    own[i] = 0x1008;
  printf("");
  *p = own[zero]; // in overwritten
}

KERNEL(overwritten) {
  overwrite(table[0], zero);
}

// Only checks find this one.
KERNEL(private_end) {
  {
    volatile int weights[3] = {1, 2, 3};
    out[ID] = weights[zero];
  }
  volatile int weights[4] = {1, 2, 3, 4};
  out[ID] += weights[4 + zero]; // in private_end
}
