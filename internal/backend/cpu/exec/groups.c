/* The loop over a worker's groups, which is the same for every kernel. */
#include <string.h>

#include "guard.h"

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

void zecpu_run_groups(const zecpu_work *w, const char *args, const zecpu_environment *env) {
  const zecpu_kernel *k = &w->kernel;
  zecpu_item it;
  uint64_t *id = it.facts[ZX_GROUP_ID], number = w->first;
  for (int d = 0; d < 3; d++) {
    /* Split the group's linear number into x, y and z. The test avoids a slow division in the common case. */
    id[d] = number ? number % w->group_count[d] : 0;
    number = number ? number / w->group_count[d] : 0;
    it.facts[ZX_GROUP_SIZE][d] = w->group_size[d];
    it.facts[ZX_GROUP_COUNT][d] = w->group_count[d];
    it.facts[ZX_GLOBAL_OFFSET][d] = w->global_offset[d];
  }
  it.facts[ZX_ROW][1] = w->lanes;
  it.facts[ZX_SUBGROUP_SIZE][0] = k->subgroup_size;
  it.facts[ZX_CACHE_LINES][0] = w->cache_lines;
  it.facts[ZX_SUBGROUP_SIZE][ZX_IN_TURNS] = 1;
  uint64_t width = w->group_size[0], rows = w->group_size[1] * w->group_size[2];
  if (k->flat) {
    width *= rows;
    rows = 1;
  }
  it.facts[ZX_ROW][2] = rows;
  it.env = env;
  it.checks = w->checker ? &w->checker->shared : NULL;
  it.local = w->local;
  it.local_end = w->local + w->local_size;
  it.frames = w->frames;
  it.frames_end = w->frames + w->frames_size;
  /* A kernel that uses only its global id can run several neighbouring groups along x in one call. */
  uint32_t most = k->fuse ? (k->fuse - 1) / w->group_size[0] + 1 : 1;
  for (uint64_t left = w->end - w->first, run; left; left -= run) {
    run = least(least(left, most), w->group_count[0] - id[0]);
    it.facts[ZX_ROW][0] = run * width;
    if (k->zeroed) memset(it.local, 0, k->zeroed);
    if (w->checker) zecpu_check_group(w->checker, w->end - left, k->zeroed);
    k->entry(&it, args);
    if (w->checker) zecpu_end_group();
    id[0] += run;
    if (id[0] < w->group_count[0]) continue;
    id[0] = 0;
    id[1]++;
    if (id[1] < w->group_count[1]) continue;
    id[1] = 0;
    id[2]++;
  }
}
