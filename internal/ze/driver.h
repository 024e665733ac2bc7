/* Returns an entry point of a driver from its tables, as a loader would get it, or NULL. */
void *zo_driver_entry(void *library, const char *name);
