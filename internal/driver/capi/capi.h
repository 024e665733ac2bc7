#ifndef ZEDRIVER_CAPI_H
#define ZEDRIVER_CAPI_H

typedef struct {
  const char *name;
  void *function;
} zedriver_entry;

/* The driver's functions, up to one with no name. */
extern const zedriver_entry zedriver_entries[];

/* Returns the function for a name such as "zeInit", or NULL. */
void *zedriver_find(const char *name);

/* The description of the calling thread's last error. Setting it copies the text. */
const char *zedriver_last_error(void);
void zedriver_set_last_error(const char *text);

#endif
