// Variables whose initial values are addresses inside others.
#pragma omp begin declare target
#include "device.h"

int row[10] = {10, 11, 12, 13, 14, 15, 16, 17, 18, 19};
struct Record {
  char tag;
  long id;
  int parts[3];
} record = {21, 22, {23, 24, 25}};
int table[3][2] = {{31, 32}, {33, 34}, {35, 36}};

int *volatile third = &row[2], *volatile last = &row[9], *volatile part = &record.parts[1], *volatile cell = &table[2][0];

KERNEL read_all(GLOBAL int *out) { out[0] = *third, out[1] = *last, out[2] = *part, out[3] = *cell; }
#pragma omp end declare target
