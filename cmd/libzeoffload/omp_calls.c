#include "omp_calls.h"

#include <stdio.h>
#include <stdlib.h>

zeo_omp_items zeo_omp_expand(void *mapper, zeo_omp_item of) {
  zeo_omp_items list = {0};
  ((void (*)(zeo_omp_items *, uint64_t, uint64_t, uint64_t, uint64_t, void *))mapper)(&list, of.base, of.begin, of.size, of.type, of.name);
  return list;
}

void zeo_omp_abort(void) {
  fflush(NULL);
  abort();
}
