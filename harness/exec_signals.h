/* Catches the signals that exec passes on, and writes the number of each to fd, as a byte. */
void zeo_exec_catch_signals(int fd);

/* Puts the previous handlers back. */
void zeo_exec_release_signals(void);

/* Ends the process by a signal, with no core file. It returns only in a container's first process, which Linux protects. */
void zeo_exec_die_by(int number);
