package zetest

/*
#include <stdint.h>
#include <string.h>

// double weigh(char sign, float weight, const long *value)
const char *zt_weigh(const uint64_t *args, uint64_t *result) {
  float weight;
  memcpy(&weight, &args[1], sizeof weight);
  double product = (int8_t)args[0] * weight * (double)*(const int64_t *)args[2];
  memcpy(result, &product, sizeof product);
  return weight < 0 ? "a weight of 100% too little" : 0;
}
*/
import "C"

import "unsafe"

// Weigh is a function for an import table. It multiplies an i8, an f32 and the
// i64 at a pointer into an f64, and fails if the f32 is negative.
var Weigh unsafe.Pointer = C.zt_weigh
