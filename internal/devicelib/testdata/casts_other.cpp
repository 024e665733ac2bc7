#include "casts.h"

#pragma omp begin declare target
Shape::~Shape() = default;
Named::~Named() = default;
Circle::~Circle() = default;

namespace {
struct Local : Shape {};
} // namespace

Shape *make_other_local() { return new Local; }
int step(int from, int by) { return from + by; }
bool is_other_local(Shape *s) { return dynamic_cast<Local *>(s); }
#pragma omp end declare target
