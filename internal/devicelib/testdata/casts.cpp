// dynamic_cast between all pairs of classes, in each kind of hierarchy and each kind of function.
#include <memory>
#include <omp.h>

#include "casts.h"

static bool casts_in_regions();
#define FURTHER_CHECK casts_in_regions()
#include "compare.h"

#pragma omp begin declare target
struct Ring : Circle {};
struct Root {
  virtual ~Root() = default;
  long root = 0;
};
struct Left : virtual Root {
  // During construction, the object is only a Left.
  Left();
  bool saw_right;
};
struct Right : virtual Root {};
Left::Left() : saw_right(dynamic_cast<Right *>(static_cast<Root *>(this))) {}
struct Diamond : Left, Right, Named {};
struct Square : Shape {};
struct Twice : Square, Circle, Root {}; // has two of Shape
struct Secret : Named, private Shape {
  Shape *as_shape() { return this; }
};
struct Last final : Right, Square {};

namespace {
struct Local : Shape {};
} // namespace

template <class... To, class From> __attribute__((noinline)) static void cast_to(Log *log, From *from) {
  const void *results[] = {dynamic_cast<To *>(from)..., dynamic_cast<void *>(from)};
  for (const void *result : results) SAME(result ? (const char *)result - (const char *)from : -1);
}

template <class From> static void cast_to_all(Log *log, From *from) {
  cast_to<Shape, Named, Circle, Ring, Root, Left, Right, Diamond, Square, Twice, Secret, Last>(log, from);
  log->round++;
}

static void exercise(Log *log) {
  Ring ring;
  Diamond diamond;
  Twice twice;
  Secret secret;
  Last last;
  cast_to_all<Shape>(log, &ring);
  cast_to_all<Named>(log, &ring);
  cast_to_all<Root>(log, &diamond);
  cast_to_all<Named>(log, &diamond);
  cast_to_all<Right>(log, &diamond);
  cast_to_all<Shape>(log, static_cast<Square *>(&twice));
  cast_to_all<Shape>(log, static_cast<Circle *>(&twice));
  cast_to_all<Root>(log, &twice);
  cast_to_all<Named>(log, &secret);
  cast_to_all<Shape>(log, secret.as_shape());
  cast_to_all<Root>(log, &last);
  cast_to_all<Shape>(log, &last);
  SAME(diamond.saw_right);

  Shape &shape = ring;
  SAME(dynamic_cast<Named &>(shape).named);
  std::shared_ptr<Shape> owner = std::make_shared<Circle>();
  SAME(!std::dynamic_pointer_cast<Named>(owner) + 2 * !std::dynamic_pointer_cast<Ring>(owner));

  // The host's library compares these classes by name, so the language is the oracle.
  Local local;
  std::unique_ptr<Shape> other(make_other_local());
  bool distinct = !is_other_local(&local) && !dynamic_cast<Local *>(other.get());
  SAME(is_other_local(other.get()) && (distinct || omp_is_initial_device()));

  SAME(step(40, 2));

  int found = 0;
#pragma omp parallel num_threads(1)
  {
    found += !!dynamic_cast<Square *>(&shape);
#pragma omp task shared(found, shape)
    found += 2 * !!dynamic_cast<Circle *>(&shape);
  }
  SAME(found);
}
#pragma omp end declare target

// The host has a lambda and a variable more, so clang numbers the others differently there.
Circle host_circle;
bool host_is_square = dynamic_cast<Square *>(static_cast<Shape *>(&host_circle));

#pragma omp begin declare target
Shape *global_ring = new Ring;
bool is_circle = dynamic_cast<Circle *>(global_ring);
#pragma omp end declare target

static bool casts_in_regions() {
  auto on_host = [](Shape *s) { return dynamic_cast<Square *>(s); };
  int found = !!on_host(&host_circle);
#pragma omp target teams distribute parallel for reduction(+ : found)
  for (int i = 0; i < 4; i++) {
    auto on_device = [](Shape *s) { return dynamic_cast<Circle *>(s); };
    Ring ring;
    Square square;
    Shape *s = i % 2 ? (Shape *)&ring : &square;
    found += !!on_device(s) + 10 * !!dynamic_cast<Named *>(s) + 100 * is_circle;
  }
  return found == 422;
}
