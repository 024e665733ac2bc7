#ifndef ZECPU_SUPERVISOR_H
#define ZECPU_SUPERVISOR_H

typedef struct {
  const char *failed_step; /* a string constant, or NULL if the tool ran */
  int error;               /* that step's errno, or 0 */
  int status;              /* the tool's status, as wait returns it */
} zecpu_outcome;

/* The order of the descriptors that zecpu_supervise takes. One descriptor for each input follows. */
enum { ZECPU_STDIN, ZECPU_LOG, ZECPU_OUTPUT, ZECPU_FIRST_INPUT };

/* Makes the folder, copies the inputs to their paths, runs the tool, copies back the file at output unless
 * that is "", and removes the folder. args, environment and inputs end with NULL. */
zecpu_outcome zecpu_supervise(char **args, char **environment, char **inputs, const char *folder, const char *output, const int *descriptors);

#endif
