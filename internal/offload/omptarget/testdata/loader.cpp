// Loads and unloads library.cpp, alone and while another thread runs regions.
#include <dlfcn.h>
#include <pthread.h>

#include "check.h"

#pragma omp begin declare target
volatile int one = 1;
struct Noisy {
  int value = one;
  ~Noisy() {
#ifdef __SPIRV__
    puts("program destructed at");
    putchar('0' + value);
    putchar('\n');
#endif
  }
} noisy;
#pragma omp end declare target

static int done;

static void *keep_busy(void *) {
  while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {
    int x = 1;
#pragma omp target map(x)
    x++;
    EXPECT(x, 2);
  }
  return nullptr;
}

static void use(const char *path, bool run) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library) {
    puts(dlerror());
    exit(1);
  }
  auto count = (int (*)())dlsym(library, "count");
  int *counter = ((int *(*)())dlsym(library, "counter"))();
  if (run) {
    EXPECT(count(), 101);
    EXPECT(count(), 102);
    EXPECT(on_device(counter), 102);
  }
  dlclose(library);
  EXPECT(PRESENT(counter), 0);
}

int main(int argc, char **argv) {
  if (argc > 2) {
    pthread_t other;
    pthread_create(&other, nullptr, keep_busy, nullptr);
    for (int i = 0; i < 40; i++) use(argv[1], i % 2);
    __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
    pthread_join(other, nullptr);
    return finish();
  }
  for (int i = 0; i < 2; i++) {
    puts("loading");
    use(argv[1], true);
  }
  return finish();
}
