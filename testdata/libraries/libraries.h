// What the libraries export.
#pragma omp begin declare target
#include "../programs/device.h"

#define EXPORT __attribute__((visibility("protected"))) // clang hides device functions otherwise

extern int journal[32];
EXPORT void note(int event);

extern int factor;
namespace maths {
EXPORT int scale(int x);
} // namespace maths
#pragma omp end declare target
