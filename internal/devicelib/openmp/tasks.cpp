// Tasks. Each runs at once, on the thread that creates it, so every dependence is met and there is never one to wait for.
#include "runtime.h"

// The start of clang's kmp_task_t. Its private variables follow, and then its shared ones.
struct Task {
  void *shared;
  u64 entry;
  u32 part;
};

// Ours, before each task.
struct alignas(16) Header {
  void *block; // from malloc
  u64 size, shared_offset;
  u32 flags, is_running, has_another_part;
  Controls parent;
};

enum { FINAL = 2 };

// Tasks are aligned for any private variable.
constexpr u64 task_alignment = 128;

INLINE Header *header_of(Task *task) { return (Header *)task - 1; }

INLINE Task *new_task(u32 flags, u64 size, u64 shared_offset) {
  void *block = allocate_or_fail(sizeof(Header) + task_alignment + size);
  char *start = (char *)block + sizeof(Header);
  Task *task = (Task *)(start + (-u64(start) & (task_alignment - 1)));
  Header *h = header_of(task);
  h->block = block;
  h->size = size;
  h->shared_offset = shared_offset;
  h->flags = flags;
  h->is_running = false;
  h->has_another_part = false;
  return task;
}

INLINE void find_shared(Task *task) { task->shared = (char *)task + header_of(task)->shared_offset; }

INLINE void begin(Task *task) {
  Header *h = header_of(task);
  h->parent = self.controls;
  h->is_running = true;
  self.controls.is_explicit_task = true;
  self.controls.is_final_task |= (h->flags & FINAL) != 0;
}

// Runs the parts of the task that are left, and destroys it.
INLINE void finish(Task *task, u64 entry, u64 destructors) {
  Header *h = header_of(task);
  while (h->has_another_part) {
    h->has_another_part = false;
    __zeoffload_omp_call_task(entry, 0, task);
  }
  __zeoffload_omp_call_task(destructors, 0, task);
  self.controls = h->parent;
  free(h->block);
}

extern "C" {

Task *__kmpc_omp_task_alloc(void *, int, int flags, size_t size, size_t shared_size, void *) {
  u64 shared_offset = (size + 15) & ~u64(15);
  Task *task = new_task(flags, shared_offset + shared_size, shared_offset);
  find_shared(task);
  task->part = 0;
  return task;
}

Task *__kmpc_omp_target_task_alloc(void *, int, int flags, size_t size, size_t shared_size, void *, long) {
  return __kmpc_omp_task_alloc(nullptr, 0, flags, size, shared_size, nullptr);
}

// Package openmp calls the next four in place of clang's calls, with the functions that the task was allocated with.

int __zeoffload_omp_run_task(Task *task, u64 entry, u64 destructors) {
  header_of(task)->has_another_part = true;
  if (header_of(task)->is_running) return 0; // an untied task has submitted itself, in code that was inlined here
  begin(task);
  finish(task, entry, destructors);
  return 0;
}

// clang's own code has called the entry once.
void __zeoffload_omp_complete_task(Task *task, u64 entry, u64 destructors) { finish(task, entry, destructors); }

// An untied task submits itself again for each of its parts.
int __zeoffload_omp_resubmit_task(Task *task) {
  if (!header_of(task)->is_running) __zeoffload_fail("an OpenMP task is submitted in another function than the one that allocated it");
  header_of(task)->has_another_part = true;
  return 0;
}

// Runs copies of the pattern, each with its share of the iterations.
void __zeoffload_omp_taskloop(Task *pattern, u64 entry, u64 destructors, u64 duplicate, u64 *lower, u64 *upper, u64 step, int clause,
                              u64 amount, int is_strict) {
  enum { GRAINSIZE = 1, NUM_TASKS = 2 };
  Header *h = header_of(pattern);
  u64 first = *lower;
  u64 left = long(*upper - first) < 0 ? 0 : (*upper - first) / step + 1;
  amount = max<u64>(amount, 1);
  is_strict = is_strict && clause == GRAINSIZE;
  u64 tasks = 1;
  if (clause == NUM_TASKS) tasks = amount;
  if (clause == GRAINSIZE && left > amount) tasks = is_strict ? (left - 1) / amount + 1 : left / amount;
  for (tasks = min(tasks, left); tasks > 0; tasks--) {
    u64 share = is_strict ? min(amount, left) : (left - 1) / tasks + 1;
    Task *task = new_task(h->flags, h->size, h->shared_offset);
    copy_bytes(task, pattern, h->size);
    find_shared(task);
    *(u64 *)((char *)task + ((char *)lower - (char *)pattern)) = first;
    *(u64 *)((char *)task + ((char *)upper - (char *)pattern)) = first + (share - 1) * step;
    __zeoffload_omp_call_duplicate(duplicate, task, pattern, tasks == 1);
    __zeoffload_omp_run_task(task, entry, destructors);
    first += share * step;
    left -= share;
  }
  __zeoffload_omp_call_task(destructors, 0, pattern);
  free(h->block);
}

void __kmpc_omp_task_begin_if0(void *, int, Task *task) { begin(task); }

int __kmpc_omp_taskwait(void *, int) { return 0; }
int __kmpc_omp_taskyield(void *, int, int) { return 0; }
void __kmpc_omp_taskwait_deps_51(void *, int, int, void *, int, void *, int) {}
void __kmpc_omp_wait_deps(void *, int, int, void *, int, void *) {}
void __kmpc_taskgroup(void *, int) {}
void __kmpc_end_taskgroup(void *, int) {}
int __kmpc_omp_reg_task_with_affinity(void *, int, void *, int, void *) { return 0; }

// The tasks of a task reduction all run on one thread, in turn, so each can update the variable that it names.
void *__kmpc_taskred_init(int, int, void *) { return nullptr; }
void *__kmpc_taskred_modifier_init(void *, int, int, int, void *) { return nullptr; }
void __kmpc_task_reduction_modifier_fini(void *, int, int) {}
void *__kmpc_task_reduction_get_th_data(int, void *, void *variable) { return variable; }
}
