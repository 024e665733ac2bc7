/* A kernel for each kind of bug. With -DBUG=1 each has its bug, and with -DBUG=0 it is the correct twin.
 * All but the last part is OpenCL C 1.2, so that Oclgrind can run it too.
 *
 * Each runs as 2 groups of 8. out has 64 zeros, in has the numbers 0 to 63, n is 16,
 * scratch has 8 words, and fresh has 64 words that nothing has written. */
#define KERNEL(name) kernel void name(global int *out, global const int *in, int n, local int *scratch, global int *fresh)
#define ID ((int)get_global_id(0))
#define LID ((int)get_local_id(0))
#define GROUP ((int)get_group_id(0))
#define WAIT barrier(CLK_LOCAL_MEM_FENCE)
#define NOINLINE __attribute__((noinline))

#if BUG
#define EITHER(bug, twin) bug
#else
#define EITHER(bug, twin) twin
#endif
#define IN_TWIN(statement) EITHER(, statement)

/* Bounds */

KERNEL(write_past_end) { out[48 + ID + BUG] = 1; }

KERNEL(read_before_start) { out[ID] = in[ID - BUG]; }

KERNEL(local_past_end) {
  local int own[8];
  own[LID + BUG] = ID;
  WAIT;
  out[ID] = own[1];
}

KERNEL(private_past_end) {
  int own[16];
  for (int i = 0; i < n; i++) own[i] = in[i];
  out[ID] = own[ID + BUG];
}

constant int primes[4] = {2, 3, 5, 7};
KERNEL(constant_past_end) { out[ID] = primes[ID % (4 + BUG)]; }

typedef struct {
  int counts[3];
  int total;
} Tally;
KERNEL(member_past_end) { ((global Tally *)out)[ID].counts[in[ID] % (3 + BUG)] = 1; }

KERNEL(row_past_end) {
  local int tile[4][4];
  tile[LID / 4][LID % 4 + BUG] = ID;
  out[ID] = 1;
}

KERNEL(null_pointer) { *(ID == EITHER(3, -1) ? (global int *)0 : out + ID) = 1; }

KERNEL(vector_past_end) { out[ID] = vload4(ID, in + BUG).x; }

KERNEL(atomic_past_end) { atomic_inc(&out[48 + ID + BUG]); }

KERNEL(copy_past_end) {
  event_t done = async_work_group_copy(scratch, in, 8 + BUG, 0);
  wait_group_events(1, &done);
}

KERNEL(misaligned) { out[ID] = *(global const int *)((global const char *)in + n / EITHER(8, 4)); }

KERNEL(by_zero) { out[ID] = n / (in[ID] + EITHER(0, 1)); }

/* Barriers */

KERNEL(some_wait) {
  if (EITHER(LID, GROUP) == 1) WAIT;
  out[ID] = 1;
}

KERNEL(uneven_loop) {
  for (int i = 0; i < in[EITHER(LID, GROUP) + 1]; i++) WAIT;
  out[ID] = 1;
}

KERNEL(different_barriers) {
  if (EITHER(LID, GROUP) == 1) {
    WAIT;
    out[ID] = 1;
  } else {
    WAIT;
  }
}

KERNEL(copies_differ) {
  event_t done = async_work_group_copy(scratch, in + EITHER(LID, GROUP), 8, 0);
  wait_group_events(1, &done);
}

KERNEL(copy_left_running) {
  event_t first = async_work_group_copy(scratch, in, 4, 0);
  event_t second = async_work_group_copy(scratch + 4, in, 4, EITHER(0, first));
  wait_group_events(1, &second);
}

/* Races on work-group memory */

KERNEL(local_read_after_write) {
  scratch[LID] = ID;
  IN_TWIN(WAIT);
  out[ID] = scratch[LID / 2];
}

KERNEL(local_write_after_read) {
  scratch[LID] = ID;
  WAIT;
  int next = scratch[(LID + 1) % 8];
  IN_TWIN(WAIT);
  scratch[LID] = next;
  WAIT;
  out[ID] = scratch[0];
}

KERNEL(local_two_writes) {
  scratch[0] = EITHER(ID, n);
  WAIT;
  out[ID] = scratch[0];
}

KERNEL(local_wrong_fence) {
  scratch[LID] = ID;
  barrier(EITHER(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
  out[ID] = scratch[7 - LID];
}

KERNEL(lockstep_assumed) {
  volatile local int *part = scratch;
  part[LID] = ID;
  WAIT;
  for (int s = 4; s > 0; s /= 2) {
    if (LID < s) part[LID] += part[LID + s];
    IN_TWIN(WAIT);
  }
  if (LID == 0) out[GROUP] = part[0];
}

KERNEL(copy_not_awaited) {
  event_t done = async_work_group_copy(scratch, in, 8, 0);
  IN_TWIN(wait_group_events(1, &done));
  out[ID] = scratch[LID / 2];
}

/* Races on global memory */

KERNEL(lost_update) { EITHER(out[in[ID] & 3] += 1, atomic_inc(&out[in[ID] & 3])); }

KERNEL(groups_write) {
  if (LID == 0) out[EITHER(0, GROUP)] = GROUP + 1;
}

KERNEL(groups_read) {
  out[ID] = in[ID];
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[16 + ID] = out[ID ^ EITHER(8, 4)];
}

KERNEL(stencil_in_place) { out[ID + EITHER(0, 32)] = out[ID] + out[ID + 1] + 1; }

KERNEL(global_wrong_fence) {
  out[ID] = in[ID]; // in the write
  barrier(EITHER(CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE)); // in the barrier
  out[16 + ID] = out[ID ^ 1]; // in the read
}

KERNEL(atomic_beside_plain) {
  if (LID == 0) out[GROUP] = n;
  IN_TWIN(barrier(CLK_GLOBAL_MEM_FENCE));
  atomic_inc(&out[GROUP]);
}

KERNEL(bytes_overlap) { ((global char *)out)[ID >> BUG] = ID + 1; }

KERNEL(byte_in_word) {
  if (ID == 0) out[0] = n;
  if (ID == 9) ((global char *)out)[EITHER(3, 4)] = 1;
}

typedef struct {
  int words[4];
} Row;
KERNEL(rows_overlap) { ((global Row *)out)[ID >> BUG] = ((global const Row *)in)[ID]; }

NOINLINE void add_by_swap(volatile global int *sum, int x) {
  for (int old = *sum, seen; (seen = atomic_cmpxchg(sum, old, old + x)) != old;) old = seen;
}
KERNEL(update_by_swap) { EITHER(*(volatile global int *)out += in[ID] + 1, add_by_swap(out, in[ID] + 1)); }

KERNEL(lock_without_fence) {
  for (bool done = false; !done;) {
    if (atomic_cmpxchg(out, 0, 1) != 0) continue;
    IN_TWIN(mem_fence(CLK_GLOBAL_MEM_FENCE));
    out[1] += 1;
    IN_TWIN(mem_fence(CLK_GLOBAL_MEM_FENCE));
    atomic_xchg(out, 0);
    done = true;
  }
}

KERNEL(last_group_without_fence) {
  if (LID != 0) return;
  out[2 + GROUP] = in[ID] + 1;
  IN_TWIN(mem_fence(CLK_GLOBAL_MEM_FENCE));
  if (atomic_inc(out) != 1) return;
  IN_TWIN(mem_fence(CLK_GLOBAL_MEM_FENCE));
  out[1] = out[2] + out[3];
}

/* Uninitialised memory */

KERNEL(fresh_in_sum) {
  IN_TWIN(fresh[ID] = 0);
  out[ID] = 2 * fresh[ID] + 1;
}

KERNEL(fresh_in_branch) {
  IN_TWIN(fresh[ID] = 0);
  if (fresh[ID] > 3) out[ID] = 1;
}

KERNEL(fresh_as_index) {
  IN_TWIN(fresh[ID] = 0);
  out[ID] = in[fresh[ID] & 7];
}

KERNEL(fresh_counter) {
  IN_TWIN(fresh[ID] = 0);
  atomic_inc(&fresh[ID]);
}

KERNEL(local_half_filled) {
  if (LID < EITHER(4, 8)) scratch[LID] = ID;
  WAIT;
  out[ID] = scratch[7 - LID];
}

KERNEL(local_of_earlier_group) {
  if (GROUP == 0 || !BUG) scratch[LID] = ID;
  WAIT;
  out[ID] = scratch[7 - LID];
}

/* The structure has padding, and the twin copies that too. */
typedef struct { long sum; int count; } Total;

#define TALLY(part) \
  if (LID < EITHER(7, 8)) { part[LID].sum = ID; part[LID].count = 1; } \
  WAIT; \
  if (LID == 0) \
    for (int i = 1; i < 8; i++) { part[0].sum += part[i].sum; part[0].count += part[i].count; } \
  WAIT;

KERNEL(tally_copied_whole) {
  local Total part[8];
  TALLY(part)
  if (LID == 1) ((global Total *)out)[GROUP] = part[0];
}

KERNEL(tally_copied_by_member) {
  local Total part[8];
  TALLY(part)
  global Total *to = (global Total *)out + GROUP;
  if (LID == 1) { to->sum = part[0].sum; to->count = part[0].count; }
}

KERNEL(private_half_filled) {
  int own[4];
  for (int i = 0; i < n / EITHER(8, 4); i++) own[i] = in[i];
  out[ID] = own[in[ID] & 3];
}

KERNEL(sum_not_cleared) {
  float sum IN_TWIN(= 0);
  for (int i = 0; i < n; i++) sum += in[i];
  out[ID] = sum;
}

NOINLINE void set_if(int *p, bool wanted) {
  if (wanted) *p = 1;
}
NOINLINE int twice(int x) { return 2 * x; }
KERNEL(result_not_set) {
  int x;
  set_if(&x, in[ID] != EITHER(5, -1));
  if (twice(x) > n) out[ID] = 1;
}

/* The twin copies a member that was never set, and the padding. */
typedef struct {
  char tag;
  int value, spare;
} Padded;
NOINLINE void fill(Padded *p, int value) {
  p->tag = 1;
  p->value = value;
}
KERNEL(member_not_set) {
  Padded p;
  fill(&p, in[ID]);
  ((global Padded *)fresh)[ID] = p;
  Padded q = ((global Padded *)fresh)[ID];
  out[ID] = q.tag + EITHER(q.spare, q.value);
}

/* The twin sets and tests one bit of a word. */
KERNEL(bit_not_set) {
  fresh[ID] |= 1 << (in[ID] & 7);
  if (((volatile global int *)fresh)[ID] >> (in[ID + BUG] & 7) & 1) out[ID] = 1;
}

KERNEL(fresh_maximum) {
  IN_TWIN(fresh[ID] = 0);
  fresh[ID] = max(fresh[ID], in[ID]);
}

KERNEL(fresh_compared) {
  IN_TWIN(fresh[ID] = 0);
  out[ID] = fresh[ID] > 3;
}

KERNEL(fresh_chooses) {
  IN_TWIN(fresh[ID] = 0);
  out[ID] = fresh[ID] > 3 ? 4 : 8;
}

KERNEL(fresh_masked) {
  IN_TWIN(fresh[ID] = 0);
  out[ID] = fresh[ID] >> 8 & 255;
}

KERNEL(fresh_bytes_averaged) {
  IN_TWIN(fresh[ID] = 0);
  global uchar *bytes = (global uchar *)&fresh[ID];
  ((global uchar *)out)[ID] = (bytes[0] + bytes[1]) / 2;
}

KERNEL(fresh_lock) {
  IN_TWIN(fresh[ID] = 0);
  if (atomic_cmpxchg(&fresh[ID], 0, 1) == 0) out[ID] = 1;
}

/* The twin copies a union that is half set, and clears half of a word that has no value. */
typedef union {
  int word;
  short low;
} Either;
KERNEL(union_half_set) {
  Either u;
  if (in[ID] & 1) u.word = in[ID] + n;
  else u.low = 1;
  ((global Either *)out)[ID] = u;
  fresh[ID] &= 0xffff;
  out[16 + ID] = EITHER(u.word, u.low) + in[ID];
}

#if __OPENCL_C_VERSION__ >= 200
/* The memory model */

#define FLAG(i) ((volatile global atomic_int *)out + (i))

KERNEL(relaxed_store) {
  if (ID == 0) {
    out[1] = n;
    atomic_store_explicit(FLAG(0), 1, EITHER(memory_order_relaxed, memory_order_release), memory_scope_device);
  }
  if (ID == 7 && atomic_load_explicit(FLAG(0), memory_order_acquire, memory_scope_device)) {
    out[2] = out[1];
  }
}

KERNEL(relaxed_load) {
  if (ID == 0) {
    out[1] = n;
    atomic_store_explicit(FLAG(0), 1, memory_order_release, memory_scope_device);
  }
  if (ID == 7 && atomic_load_explicit(FLAG(0), memory_order_relaxed, memory_scope_device)) {
    IN_TWIN(atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device));
    out[2] = out[1];
  }
}

KERNEL(scope_too_narrow) {
  out[2 + ID] = in[ID];
  if (atomic_fetch_add_explicit(FLAG(0), 1, memory_order_acq_rel, EITHER(memory_scope_work_group, memory_scope_device)) != 15) return;
  for (int i = 0; i < 16; i++) out[1] += out[2 + i];
}

KERNEL(default_order) {
  out[2 + ID] = in[ID];
  if (EITHER(atomic_add(out, 1), atomic_fetch_add(FLAG(0), 1)) != 15) return;
  for (int i = 0; i < 16; i++) out[1] += out[2 + i];
}

/* Each work-item acquires what the others did before their increments, but not after. */
KERNEL(update_after_ticket) {
  int ticket = atomic_fetch_add(FLAG(0), 1);
  out[1 + EITHER(0, ticket)] += 1;
}

KERNEL(write_after_unlock) {
  for (bool done = false; !done;) {
    if (atomic_exchange_explicit(FLAG(0), 1, memory_order_acquire)) continue;
    int count = ((volatile global int *)out)[1];
    IN_TWIN(out[1] = count + 1);
    atomic_store_explicit(FLAG(0), 0, memory_order_release);
    EITHER(out[1] = count + 1, );
    done = true;
  }
}

KERNEL(local_lock_relaxed) {
  volatile local atomic_int *lock = (volatile local atomic_int *)scratch;
  if (LID < 2) scratch[LID] = 0;
  WAIT;
  for (bool done = false; !done;) {
    if (atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_work_group)) continue;
    scratch[1] += 1;
    atomic_store_explicit(lock, 0, EITHER(memory_order_relaxed, memory_order_release), memory_scope_work_group);
    done = true;
  }
  WAIT;
  out[ID] = scratch[1];
}

/* Sub-groups and collectives */

#define OF_FOUR __attribute__((intel_reqd_sub_group_size(4)))

OF_FOUR KERNEL(subgroup_race) {
  scratch[LID] = ID;
  sub_group_barrier(EITHER(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
  out[ID] = scratch[LID & ~1];
}

OF_FOUR KERNEL(beyond_subgroup) {
  scratch[LID] = ID;
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[ID] = scratch[LID & EITHER(3, ~3)];
}

OF_FOUR KERNEL(broadcast_no_lane) { out[ID] = sub_group_broadcast(in[ID], n / 4 - 1 + BUG); }

OF_FOUR KERNEL(shuffle_no_lane) {
  int next = sub_group_shuffle(in[ID], get_sub_group_local_id() + 1);
  out[ID] = BUG || get_sub_group_local_id() < 3 ? next : 0;
}

OF_FOUR KERNEL(some_lanes_reduce) {
  if (EITHER(LID, LID / 4) % 2) out[ID] = sub_group_reduce_add(in[ID]);
}

OF_FOUR KERNEL(shuffle_idle_lane) {
  if (LID % 4 < 2) out[ID] = sub_group_shuffle(in[ID], EITHER(2, 1));
}

KERNEL(broadcast_no_item) { out[ID] = work_group_broadcast(in[ID], n / 2 - 1 + BUG); }

KERNEL(some_items_reduce) {
  if (EITHER(LID, GROUP) % 2) out[ID] = work_group_reduce_add(in[ID]);
}
#endif
