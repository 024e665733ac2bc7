// The routines of omp.h that read and set control variables.
#include "runtime.h"

// Without word from libomptarget, the module is alone on one device.
#define OF_DEVICE(field, otherwise) (this_device() ? this_device()->field : otherwise)

// Only the outermost parallel region has several threads.
INLINE bool is_active() { return self.controls.level > 0 && self.outer_threads > 1; }

extern "C" {

int omp_get_thread_num() { return self.controls.thread; }
int omp_get_num_threads() { return self.controls.threads; }
int omp_get_thread_limit() { return self.limit; }
int omp_get_teams_thread_limit() { return self.limit; }
int omp_get_max_threads() { return min(self.controls.wanted_threads, self.limit); }

void omp_set_num_threads(int count) {
  if (count > 0) self.controls.wanted_threads = count;
}

int omp_get_team_num() { return group_id(); }
int omp_get_num_teams() { return group_count(); }
int omp_get_max_teams() { return OF_DEVICE(max_teams, 1); }

int omp_in_parallel() { return is_active(); }
int omp_get_level() { return self.controls.level; }
int omp_get_active_level() { return is_active(); }
int omp_get_supported_active_levels() { return 1; }
int omp_get_max_active_levels() { return self.controls.max_active_levels; }

void omp_set_max_active_levels(int levels) {
  if (levels >= 0) self.controls.max_active_levels = min(levels, 1);
}

int omp_get_ancestor_thread_num(int level) {
  if (u32(level) > self.controls.level) return -1;
  return level == 1 ? self.outer_thread : 0;
}

int omp_get_team_size(int level) {
  if (u32(level) > self.controls.level) return -1;
  return level == 1 ? self.outer_threads : 1;
}

int omp_in_final() { return self.controls.is_final_task; }
int omp_in_explicit_task() { return self.controls.is_explicit_task; }

void omp_set_schedule(int kind, int chunk) {
  self.controls.schedule = kind;
  self.controls.chunk = max(chunk, 0);
}

void omp_get_schedule(int *kind, int *chunk) {
  *kind = self.controls.schedule;
  *chunk = self.controls.chunk;
}

int omp_is_initial_device() { return false; }
int omp_get_device_num() { return OF_DEVICE(number, 0); }
int omp_get_num_devices() { return OF_DEVICE(count, 1); }
int omp_get_initial_device() { return OF_DEVICE(count, 1); }
int omp_get_num_procs() { return OF_DEVICE(processors, 1); }
int omp_get_default_device() { return self.controls.default_device; }
void omp_set_default_device(int device) { self.controls.default_device = device; }

// The device has no dynamic adjustment, nesting, cancellation, priorities or places, and says so.
int omp_get_dynamic() { return false; }
int omp_get_nested() { return false; }
int omp_get_cancellation() { return false; }
int omp_get_max_task_priority() { return 0; }
int omp_get_proc_bind() { return 0; }
int omp_get_num_places() { return 0; }
int omp_get_place_num() { return -1; }
int omp_get_place_num_procs(int) { return 0; }
int omp_get_partition_num_places() { return 0; }
void omp_get_place_proc_ids(int, int *) {}
void omp_get_partition_place_nums(int *) {}
void omp_set_dynamic(int) {}
void omp_set_nested(int) {}
// These would set up a later teams construct, and a device can't start one.
void omp_set_num_teams(int) {}
void omp_set_teams_thread_limit(int) {}
}
