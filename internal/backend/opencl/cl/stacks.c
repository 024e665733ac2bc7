#define _GNU_SOURCE
#include "stacks.h"

#include <pthread.h>

size_t zocl_set_default_stack(size_t size) {
  pthread_attr_t attributes;
  size_t old = 0;
  if (pthread_getattr_default_np(&attributes) != 0) return 0;
  pthread_attr_getstacksize(&attributes, &old);
  if (pthread_attr_setstacksize(&attributes, size) != 0 || pthread_setattr_default_np(&attributes) != 0) old = 0;
  pthread_attr_destroy(&attributes);
  return old;
}
