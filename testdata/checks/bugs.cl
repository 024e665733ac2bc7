/* A kernel for each fault that checks find. Each runs as 2 groups of 8, with 16
 * words in out, 16 in in, n = 16, and 8 words of scratch. The tests read the
 * line of a fault from its mark. */
#define KERNEL(name) kernel void name(global uint *out, global const uint *in, int n, local uint *scratch)
#define ID get_global_id(0)
#define LID get_local_id(0)
#define WAIT barrier(CLK_LOCAL_MEM_FENCE)
#define NOINLINE __attribute__((noinline))

global uint table[16], beside[16];
constant uint primes[4] = {2, 3, 5, 7};

NOINLINE void set(uint *p, size_t i) {
  p[i] = i; // in set
}

NOINLINE uint *escape(int n) {
  uint gone[4] = {n, n, n, n};
  uint *volatile p = gone;
  return p;
}

KERNEL(buffer_end) {
  out[ID + 1] = 1; // in buffer_end
}

KERNEL(buffer_start) {
  out[ID] = in[(long)ID - 1]; // in buffer_start
}

KERNEL(other_buffer) {
  out[ID] = in[(long)((ulong)out - (ulong)in + n - 16) / 4]; // in other_buffer
}

KERNEL(global_end) {
  table[ID + 1] = beside[ID]; // in global_end
}

KERNEL(global_by_pointer) { set(table, ID + 1); }

KERNEL(local_end) {
  local uint own[8];
  own[LID + 1] = 1; // in local_end
  WAIT;
  out[ID] = own[1];
}

KERNEL(local_argument) {
  scratch[LID + 1] = 1; // in local_argument
}

KERNEL(private_end) {
  uint own[16];
  for (int i = 0; i < n; i++) own[i] = in[i];
  out[ID] = own[ID + 1]; // in private_end
}

KERNEL(private_by_pointer) {
  uint own[15];
  WAIT;
  set(own, ID);
  out[ID] = own[ID % n];
}

KERNEL(after_return) {
  out[ID] = *escape(n); // in after_return
}

KERNEL(constant_write) { set((global uint *)(ulong)primes, 1); }

KERNEL(misaligned) {
  out[ID] = ((global const uint4 *)(in + n / 16))->y + ((global const uint4 *)(in + n / 16))->x; // in misaligned
}

KERNEL(by_zero) {
  out[ID] = n / (ID - 11); // in by_zero
}

KERNEL(some_wait) {
  if (LID >= 3) {
    WAIT; // in some_wait
  }
}

KERNEL(wait_apart) {
  if (LID < 3) {
    WAIT;
    out[ID] = 1;
  } else {
    scratch[LID] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE); // in wait_apart
  }
}

KERNEL(read_race) {
  scratch[LID] = ID;
  out[ID] = scratch[LID / 2]; // in read_race
}

KERNEL(late_write) {
  scratch[LID] = ID;
  WAIT;
  out[ID] = scratch[LID | 1];
  if (LID == 5) scratch[LID] = 0; // in late_write
}

KERNEL(write_race) {
  scratch[0] = ID; // in write_race
}

KERNEL(count_race) {
  if (LID == 0) scratch[0] = 0;
  atomic_inc(scratch); // in count_race
}

KERNEL(through_table) {
  **(global uint *global const *)in = n; // in through_table
}
