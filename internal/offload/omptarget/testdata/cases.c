/* Runs the case that its argument names. The test checks the output. Where a directive has the
 * case's name in a comment, the error must give that line. */
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static char *watched;
static volatile sig_atomic_t touches;

static void note_touch(int number) {
  touches++;
  mprotect(watched, 1, PROT_READ | PROT_WRITE);
}

int main(int argc, char **argv) {
  int values[8] = {1}, *heap = calloc(8, sizeof(int)), length = -argc, on_host = -1;
#define CASE(name) if (strcmp(argv[1], name) == 0)
  CASE("where") {
#pragma omp target data map(values)
#pragma omp target map(from : on_host)
    {
      on_host = omp_is_initial_device();
      values[0]++;
    }
    printf("%s, %d, %s\n", on_host ? "host" : "device", values[0], omp_get_num_devices() ? "some devices" : "no devices");
  }
  CASE("watched") {
    char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    watched = page;
    signal(SIGSEGV, note_touch);
#pragma omp target map(from : page[0 : 1])
    page[0] = 42;
    printf("%d, touched %d\n", page[0], touches);
  }
  CASE("absent") {
#pragma omp target map(present, to : values[2 : 3]) /* absent */
    values[2]++;
  }
  CASE("absent-update") {
#pragma omp target update from(present : values) /* absent-update */
  }
  CASE("absent-exit") {
#pragma omp target exit data map(present, release : values) /* absent-exit */
  }
  CASE("extended") {
#pragma omp target enter data map(to : values[0 : 4])
#pragma omp target enter data map(to : values[2 : 4]) /* extended */
  }
  CASE("negative") {
#pragma omp target enter data map(to : heap[0 : length]) /* negative */
  }
  CASE("null") {
    heap = NULL;
#pragma omp target enter data map(to : heap[0 : 8]) /* null */
  }
  CASE("huge") {
#pragma omp target enter data map(alloc : heap[0 : 1L << 44]) /* huge */
  }
  CASE("unmapped") {
#pragma omp target /* unmapped */
    heap[3] = 1;
  }
  CASE("unmapped-integer") {
#pragma omp target /* unmapped-integer */
    *(int *)((((uintptr_t)heap + 15) >> 4 << 4 | argc * 4) - argc * 2) = 1;
  }
  CASE("device") {
#pragma omp target device(99) /* device */
    values[0]++;
  }
  CASE("free") omp_target_free(heap, DEVICE);
  CASE("fork") {
    int status = 0;
    if (omp_get_num_devices() == 0) return 0; /* this call starts the runtime before the fork */
    pid_t child = fork();
    if (child == 0) return omp_get_num_devices();
    wait(&status);
    return WIFSIGNALED(status);
  }
  return 0;
}
