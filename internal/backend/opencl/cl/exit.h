/* Registers our exit handler again, so that it runs before any that a runtime has registered so far. */
void zocl_watch_exit(void);

/* Reports whether that handler has run. */
int zocl_has_ended(void);

/* Has that handler call a function first, which is the last moment at which the runtimes work. libomptarget's shim calls this. */
void zeo_before_opencl_ends(void (*function)(void));
