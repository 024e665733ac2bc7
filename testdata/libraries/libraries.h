// What the libraries export.
#pragma omp begin declare target
#include "../programs/device.h"

extern int journal[32];
void note(int event);

extern int factor;
namespace maths {
int scale(int x);
} // namespace maths
#pragma omp end declare target
