/* Does what its argument names. The test looks at the output, and for the lines marked here. */
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv) {
  int values[8] = {1}, *heap = calloc(8, sizeof(int)), length = -argc, on_host = -1;
#define CASE(name) if (strcmp(argv[1], name) == 0)
  CASE("where") {
#pragma omp target data map(values)
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device(), values[0]++;
    printf("%s, %d, %s\n", on_host ? "host" : "device", values[0], omp_get_num_devices() ? "some devices" : "no devices");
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
    if (omp_get_num_devices() && fork() == 0) return omp_get_num_devices();
    wait(&status);
    return WIFSIGNALED(status);
  }
  return 0;
}
