#include "capi.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void *zedriver_find(const char *name) {
  for (const zedriver_entry *e = zedriver_entries; e->name; e++)
    if (strcmp(e->name, name) == 0) return e->function;
  return NULL;
}

/* This is not a __thread array, because a Go library's thread-locals must all
 * fit in the few hundred bytes that the C library keeps for dlopen. */
static pthread_key_t last_error;
static int has_last_error;

__attribute__((constructor)) static void make_last_error(void) { has_last_error = pthread_key_create(&last_error, free) == 0; }

const char *zedriver_last_error(void) {
  const char *text = has_last_error ? pthread_getspecific(last_error) : NULL;
  return text ? text : "";
}

void zedriver_set_last_error(const char *text) {
  if (!has_last_error) return;
  char *old = pthread_getspecific(last_error);
  char *copy = strdup(text);
  int stored = pthread_setspecific(last_error, copy) == 0;
  free(stored ? old : copy);
}
