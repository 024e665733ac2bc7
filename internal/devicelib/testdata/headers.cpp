// Parts of the C++ library that are all in headers, but refer to constants that
// clang leaves out of device code, or meet faults of its back end.
#include <algorithm>
#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>

#include "compare.h"

inline constexpr std::string_view motto = "a constant that points to a literal";

#pragma omp begin declare target
struct Failure : std::exception {
  const char *what() const noexcept override { return "failure"; }
};

static int compare_with(int (*volatile compare)(const char *, const char *)) { return compare("a", "b") < 0; }

static void exercise(Log *log) {
  std::deque<int> numbers;
  for (int i = 0; i < 1000; i++) numbers.push_front(draw(log) % 77);
  std::stable_sort(numbers.begin(), numbers.end(), std::greater<>());
  for (int number : numbers) SAME(number);

  std::optional<int> maybe = std::nullopt;
  std::tie(maybe, std::ignore) = std::make_pair(numbers[5], 2);
  std::function<int(int)> add = [&](int x) { return x + maybe.value(); };
  SAME(add(2));
  SAME(std::min(std::string_view::npos, motto.find("points")));

  Failure failure;
  std::exception *volatile base = &failure;
  SAME_TEXT(base->what());
  SAME(dynamic_cast<Failure *>(base) == &failure);
  SAME(compare_with(strcmp));
#if __cplusplus >= 202002
  SAME(*std::ranges::min_element(numbers));
#endif
}
#pragma omp end declare target
