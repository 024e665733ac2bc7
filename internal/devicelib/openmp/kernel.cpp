// The start and the end of a kernel, and parallel regions.
#include "runtime.h"

enum { SCHEDULE_STATIC = 1, DEFAULT_MEM_ALLOC = 1 };

// Returns how many threads the outermost parallel region gets. wanted is -1 if there is no num_threads clause.
INLINE u32 team_size(int condition, int wanted) {
  if (!condition || self.controls.max_active_levels == 0) return 1;
  return min(wanted > 0 ? u32(wanted) : self.controls.wanted_threads, self.limit);
}

INLINE void enter_region(u32 thread, u32 threads) {
  Controls &c = self.controls;
  c.thread = thread;
  c.threads = threads;
  c.is_explicit_task = false;
  c.is_final_task = false;
  c.level++;
  if (c.level > 1) return;
  self.outer_thread = thread;
  self.outer_threads = threads;
}

extern "C" {

u64 __zeoffload_omp_device;

// Comes first in each kernel. threads is the size of the work-group, or one if the work-items don't form a team.
void __zeoffload_omp_start(Shape shape, u32 item, u32 threads, u32 spans_groups, u64 launch, LOCAL Team *team) {
  Thread &t = self;
  t.controls.thread = 0;
  t.controls.threads = 1;
  t.controls.level = 0;
  t.controls.wanted_threads = threads;
  t.controls.max_active_levels = 1;
  t.controls.default_device = 0;
  t.controls.schedule = SCHEDULE_STATIC;
  t.controls.chunk = 0;
  t.controls.allocator = DEFAULT_MEM_ALLOC;
  t.controls.is_explicit_task = false;
  t.controls.is_final_task = false;
  t.dispatch.is_done = true;
  t.launch = (GLOBAL Launch *)launch;
  t.team = team;
  t.shape = shape;
  t.spans_groups = spans_groups;
  t.limit = threads;
  t.item = item;
  t.team_has_last = nullptr;
  t.controls.block_has_last = true;
  t.next_loop_is_ordered = false;
  t.region_mark = 0;
  t.holds_reduction_lock = false;
  t.polls = 0;
#pragma unroll
  for (void *&lock : t.nested_locks) lock = nullptr;
  // All that a detached function can know is its work-group, which is its team if it has several work-items.
  if (shape == DETACHED && threads > 1) enter_region(item, threads);
}

// A work-item's number, and how many its group has: for groups that lie along x, and for groups of any shape.
u32 __zeoffload_omp_item_in_row() { return __spirv_BuiltInLocalInvocationId(0); }
u32 __zeoffload_omp_items_in_row(u32 most) { return min<u32>(__spirv_BuiltInWorkgroupSize(0), most); }

u32 __zeoffload_omp_item() {
  size_t row = __spirv_BuiltInLocalInvocationId(2) * __spirv_BuiltInWorkgroupSize(1) + __spirv_BuiltInLocalInvocationId(1);
  return row * __spirv_BuiltInWorkgroupSize(0) + __spirv_BuiltInLocalInvocationId(0);
}

u32 __zeoffload_omp_items(u32 most) {
  return min<u32>(__spirv_BuiltInWorkgroupSize(0) * __spirv_BuiltInWorkgroupSize(1) * __spirv_BuiltInWorkgroupSize(2), most);
}

void __zeoffload_omp_set_launch(u64 launch) { self.launch = (GLOBAL Launch *)launch; }

// A barrier in a UNIFORM or a FORK_JOIN kernel.
void __zeoffload_omp_barrier() { __zeoffload_omp_group_barrier(); }

// Takes the place of a barrier in a DETACHED function.
void __zeoffload_omp_cannot_wait() { __zeoffload_fail("an OpenMP barrier is in a function that another module has called through a pointer"); }

// Returns -1 to the work-items that are to run the region's serial code.
int __kmpc_target_init(void *, void *) { return self.item == 0 || self.shape == UNIFORM ? -1 : 0; }

void __zeoffload_omp_end_reduction();

void __kmpc_target_deinit() { __zeoffload_omp_end_reduction(); }

// Comes before an outermost region whose one thread stands for several.
void __zeoffload_omp_mark_region(int condition, int wanted) {
  self.region_mark = __zeoffload_mark_region(condition && wanted != 1 && !self.launch->has_one_thread, 0);
}

// A parallel region starts with one of the next three, and ends with __zeoffload_omp_end_region.

// For a nested region, and for any region of a team of one.
void __zeoffload_omp_begin_serialized(Frame *saved) {
  *saved = self;
  enter_region(0, 1);
}

// For a UNIFORM kernel, whose region is just a loop. A work-item beyond the team's size gets none of its iterations.
void __zeoffload_omp_begin_uniform(Frame *saved, int condition, int wanted) {
  *saved = self;
  enter_region(self.item, team_size(condition, wanted));
}

// For the initial thread of a FORK_JOIN or a SCHEDULED kernel. It then wakes the others, and each thread goes on with __zeoffload_omp_enter_posted.
void __zeoffload_omp_post(Frame *saved, int condition, int wanted) {
  *saved = self;
  Controls *posted = (Controls *)&self.team->controls;
  *posted = self.controls;
  posted->threads = team_size(condition, wanted);
  self.team->launch = u64(self.launch);
}

void __zeoffload_omp_enter_posted() {
  self.controls = *(Controls *)&self.team->controls;
  self.launch = (GLOBAL Launch *)self.team->launch;
  enter_region(self.item, self.controls.threads);
}

// These are for a FORK_JOIN kernel; see internal/openmp/forkjoin.go.
void __zeoffload_omp_fork(u32 region) { self.team->region = region; }

u32 __zeoffload_omp_await_fork() {
  __zeoffload_omp_group_barrier();
  return self.team->region;
}

u32 __zeoffload_omp_is_in_team() { return self.item < self.controls.threads; }

// It changes nothing, as the plan has made sure that the team is the whole group. But a compiler can now see so.
void __zeoffload_omp_take_whole_group() { self.controls.threads = self.outer_threads = self.limit; }

// Only the initial thread returns from this. A worker is next resumed at the start of a region.
void __zeoffload_omp_join() { __zeoffload_omp_wait(self.item == 0 ? JOIN : IDLE); }

void __zeoffload_omp_end_region(Frame *saved) { (Frame &)self = *saved; }

// clang passes the result back to other calls, which ignore it.
int __kmpc_global_thread_num(void *) { return 0; }

// clang uses these two to take a team's threads through a critical region in turn, with a loop over the
// team. Our lock needs no such help, so each thread is told that it is alone, and that loop runs once.
int __kmpc_get_hardware_thread_id_in_block() { return 0; }
int __kmpc_get_hardware_num_threads_in_block() { return 1; }
u64 __kmpc_warp_active_thread_mask() { return 1; }
void __kmpc_syncwarp(u64) {}

int __kmpc_get_hardware_num_blocks() { return group_count(); }
int __kmpc_get_warp_size() { return WARP_SIZE; }

// The host has acted on these clauses already, or the device has no choice to make.
void __kmpc_push_num_threads(void *, int, int) {}
void __kmpc_push_num_threads_strict(void *, int, int, int, const char *) {}
void __kmpc_push_proc_bind(void *, int, int) {}
void __kmpc_push_num_teams(void *, int, int, int) {}
void __kmpc_push_num_teams_51(void *, int, int, int, int) {}
void __kmpc_set_thread_limit(void *, int, int) {}

// Returns the lane that ompx_shfl_down_sync reads: its own, if the other is beyond its section of the warp.
u32 __zeoffload_omp_lane_above(u32 delta, u32 width) {
  u32 lane = __zeoffload_omp_item() % WARP_SIZE;
  width = min<u32>(width, WARP_SIZE);
  return (lane & (width - 1)) + delta < width ? lane + delta : lane;
}

// ompx.h. The other threads of an ompx_bare kernel are the work-items of its group.
#define DIMENSIONS(name, builtin) \
  int ompx_##name(int dimension) { return dimension == 0 ? builtin(0) : dimension == 1 ? builtin(1) : builtin(2); }
DIMENSIONS(thread_id, __spirv_BuiltInLocalInvocationId)
DIMENSIONS(block_dim, __spirv_BuiltInWorkgroupSize)
DIMENSIONS(block_id, __spirv_BuiltInWorkgroupId)
DIMENSIONS(grid_dim, __spirv_BuiltInNumWorkgroups)

void ompx_sync_block(int) { __zeoffload_omp_group_barrier(); }
void ompx_sync_block_acq_rel() { __zeoffload_omp_group_barrier(); }
void ompx_sync_block_divergent(int) { __zeoffload_omp_group_barrier(); }
}
