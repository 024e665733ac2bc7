// std::string, with sources that overlap their destinations.
#include <string>
#include <string_view>
#include <utility>

#include "compare.h"

#pragma omp begin declare target
using std::string;

#define SAME_STRING(s) note_string(log, __LINE__, s)
static void note_string(Log *log, int line, const string &s) { note_bytes(log, line, s.c_str(), s.size() + 1); }

static string random_string(Log *log) {
  string s;
  for (int i = draw(log) % 40; i > 0; i--) s += "abc\xe9"[draw(log) % 4];
  return s;
}

static void edit(Log *log, string &s, string &other) {
  size_t at = draw(log) % (s.size() + 1), n = draw(log) % 20;
  const string &source = draw(log) % 2 ? s : other;
  size_t from = draw(log) % (source.size() + 1), length = draw(log) % (source.size() - from + 1);
  const char *p = source.data() + from;
  switch (draw(log) % 24) {
  case 0: s.append(source); break;
  case 1: s.append(source, from, n); break;
  case 2: s.append(n, 'x').append(other.c_str()); break;
  case 3: s.assign(p, length); break;
  case 4: s.assign(source, from, n); break;
  case 5: s.insert(at, p, length); break;
  case 6: s.insert(at, source); break;
  case 7: SAME(*s.insert(s.begin() + at, 'i')); break;
  case 8: s.erase(at, n); break;
  case 9: s.erase(s.begin() + at, s.end()); break;
  case 10: s.replace(at, n, n / 2, 'r'); break;
  case 11: s.replace(s.begin(), s.begin() + at, source.begin() + from, source.end()); break;
  case 12: s.resize(3 * n, 'z'); break;
  case 13: s.swap(other); break;
  case 14: s = string(source, from) + "+" + other + '!'; break;
  case 15: s = source.substr(from, n); break;
  case 16: s.reserve(s.size() + 4 * n); break;
  case 17: s.shrink_to_fit(); break;
  case 18: s = {'l', 'i', 's', 't'}; break;
  case 19: s = string(source.rbegin(), source.rend()); break;
  case 20: other = std::exchange(s, string(n, 'm')); break;
  default: s.replace(at, n, p, length);
  }
  SAME_STRING(s);
  SAME(s.capacity() >= s.size());
}

static int sign(int x) { return (x > 0) - (x < 0); }

static void search(Log *log, const string &s) {
  string part = random_string(log).substr(0, draw(log) % 4);
  size_t from = draw(log) % 4 ? draw(log) % (s.size() + 2) : string::npos;
  SAME(s.find(part, from));
  SAME(s.find('c', from));
  SAME(s.rfind(part.c_str(), from));
  SAME(s.find_first_of(part, from));
  SAME(s.find_last_of(part, from));
  SAME(s.find_first_not_of(part, from));
  SAME(s.find_last_not_of('a', from));
  SAME(sign(s.compare(part)));
  SAME(sign(s.compare(s.size() / 2, 2, part.c_str())));
  SAME((s < part) + 2 * (s == part) + 4 * (std::string_view(s) > "b"));
  SAME(std::hash<string>()(s));
  if (!s.empty()) SAME(s.at(s.size() / 2) + s.front() + s.back() + s[0]);
#if __cplusplus >= 202002
  SAME(s.starts_with(part) + 2 * s.ends_with("a") + 4 * s.ends_with('b'));
#endif
}

static void numbers(Log *log) {
  long n = draw(log);
  size_t used;
  SAME_STRING(std::to_string(n) + std::to_string(unsigned(n)));
  SAME(std::stoi(std::to_string(int(n)) + "rest", &used));
  SAME(used);
  SAME(std::stoul(std::to_string(n), nullptr, 10));
  SAME_REAL(std::stod(std::to_string(n / 1e12)));
  SAME(std::hash<double>()(n / 8.0) ^ std::hash<float>()(n));
}

static void exercise(Log *log) {
  EACH_ROUND {
    string s = random_string(log), other = random_string(log);
    for (int i = 0; i < 10; i++) edit(log, s, other);
    search(log, s);
    numbers(log);
  }
}
#pragma omp end declare target
