/* The dispatch tables (Level Zero's "DDI") through which a loader calls a driver. They
 * grow with the API, and the system's header knows only one version's, so they are ours. */
#ifndef ZEOFFLOAD_DDI_H
#define ZEOFFLOAD_DDI_H

typedef struct {
  unsigned minor;   /* it came with API 1.minor */
  const char *name; /* "" if we neither call nor serve it */
} zo_ddi_slot;

#include "ddi_gen.h"

#endif
