// A C++ object that lives on the device. Its constructor runs there before the
// first region, and its destructor at exit. Run it with: make run-openmp
#include <cstdio>
#include <vector>

#pragma omp begin declare target
// Counts the primes that it is asked about, with a sieve that it builds itself.
class Primes {
public:
  explicit Primes(int limit) : composite(new bool[limit]()) {
    for (int n = 2; n * n < limit; n++)
      for (int multiple = n * n; multiple < limit; multiple += n) composite[multiple] = true;
    say("built a sieve up to", limit);
  }

  ~Primes() {
    say("questions answered:", questions);
    delete[] composite;
  }

  bool contains(int n) {
#pragma omp atomic
    questions++;
    return n >= 2 && !composite[n];
  }

private:
  // The host has its own copy of the object, which prints nothing.
  static void say(const char *what, int number) {
#ifdef __SPIRV__
    printf("device: %s %d\n", what, number);
#endif
  }

  bool *composite;
  int questions = 0;
};

Primes primes(10000);
#pragma omp end declare target

int main() {
  std::vector<int> numbers(10000);
  for (int i = 0; i < 10000; i++) numbers[i] = i;

  int *data = numbers.data();
  int size = numbers.size();
  int found = 0;
#pragma omp target teams distribute parallel for map(to : data[0 : size]) reduction(+ : found)
  for (int i = 0; i < size; i++) found += primes.contains(data[i]);

  printf("host: %d of the numbers are prime\n", found);
}
