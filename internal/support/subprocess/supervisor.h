#ifndef ZECPU_SUPERVISOR_H
#define ZECPU_SUPERVISOR_H

typedef struct {
  const char *failed_step; /* a constant, or NULL if the tool ran */
  int error;               /* that step's errno, or 0 */
  int status;              /* the tool's, as wait gives it */
} zecpu_outcome;

/* The order of the descriptors. One for each input follows. */
enum { ZECPU_STDIN, ZECPU_LOG, ZECPU_OUTPUT, ZECPU_FIRST_INPUT };

/* Makes the folder, copies the inputs to their paths, runs the tool, copies the file at
 * output unless that is "", and removes the folder. The three lists end with NULL. */
zecpu_outcome zecpu_supervise(char **args, char **environment, char **inputs, const char *folder, const char *output, const int *descriptors);

#endif
