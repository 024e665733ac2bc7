/* OpenMP's device runtime. A module gets this file only if it calls into it. */

/* What one work-item knows of the constructs that it is in. */
typedef struct zx_omp_thread {
  u32 level;
} zx_omp_thread;

/* Runs before each work-item. */
ZX_INLINE void zx_omp_start(const zx_item *it) { it->omp->level = 0; }
