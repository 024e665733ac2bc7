/* Tests the device routines, regions with nowait, and regions from many host threads. */
#include <limits.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void queries(void) {
  int number = -1, count = -1;
#pragma omp target map(from : number, count)
  {
    number = omp_get_device_num();
    count = omp_get_num_devices();
  }
  EXPECT(number, DEVICE);
  EXPECT(count, omp_get_num_devices());
  EXPECT(HOST, count);
  EXPECT(omp_get_device_num(), HOST);
  EXPECT(omp_get_device_from_uid(omp_get_uid_from_device(DEVICE)), DEVICE);
  EXPECT(omp_get_device_from_uid(omp_get_uid_from_device(HOST)), HOST);
  EXPECT(omp_get_device_from_uid("none"), omp_invalid_device);

#pragma omp target map(from : number) device(HOST)
  number = omp_is_initial_device();
  EXPECT(number, 1);
  EXPECT(omp_get_mapped_ptr(&number, HOST), &number);
  EXPECT(omp_get_mapped_ptr(&number, HOST + 1), NULL);
  EXPECT(omp_target_is_accessible(&number, sizeof number, HOST), 1);
  EXPECT(omp_target_is_accessible(&number, sizeof number, DEVICE), 0);
}

static void memory(void) {
  int in[4] = {1, 2, 3, 4}, out[4] = {0};
  int *a = omp_target_alloc(sizeof in, DEVICE);
  int *b = omp_target_alloc(sizeof in, DEVICE);
  int *host = omp_target_alloc(sizeof in, HOST);
  EXPECT(omp_target_alloc(0, DEVICE), NULL);
  EXPECT(omp_target_alloc((size_t)1 << 60, DEVICE), NULL);
  EXPECT(omp_target_memcpy(host, in, sizeof in, 0, 0, HOST, HOST), 0);
  EXPECT(omp_target_memcpy(a, host, sizeof in, 0, 0, DEVICE, HOST), 0);
  EXPECT(omp_target_memset(b, 1, sizeof in, DEVICE), b);
  EXPECT(omp_target_memcpy(b, a, 8, 4, 8, DEVICE, DEVICE), 0);
  EXPECT(omp_target_memcpy(out, b, sizeof out, 0, 0, HOST, DEVICE), 0);
  EXPECT(memcmp(out, (int[]){0x01010101, 3, 4, 0x01010101}, sizeof out), 0);
  EXPECT(omp_target_memcpy(a, in, sizeof in, 4, 0, DEVICE, HOST) != 0, 1);
  EXPECT(omp_target_memcpy(NULL, in, sizeof in, 0, 0, DEVICE, HOST) != 0, 1);

  EXPECT(omp_target_associate_ptr(out, a, 8, 8, DEVICE), 0);
  EXPECT(omp_target_associate_ptr(out, a, 8, 8, DEVICE), 0);
  EXPECT(omp_target_associate_ptr(out, b, 8, 0, DEVICE) != 0, 1);
#pragma omp target exit data map(delete : out[0 : 2])
  EXPECT(on_device(&out[1]), 4);
  EXPECT(omp_target_disassociate_ptr(out, DEVICE), 0);
  EXPECT(omp_target_disassociate_ptr(out, DEVICE) != 0, 1);
  EXPECT(PRESENT(out), 0);
  omp_target_free(a, DEVICE);
  omp_target_free(b, DEVICE);
  omp_target_free(host, HOST);
  omp_target_free(NULL, DEVICE);

  int *shared = omp_alloc(sizeof(int), llvm_omp_target_shared_mem_alloc);
  *shared = 6;
#pragma omp target is_device_ptr(shared)
  *shared *= 7;
  EXPECT(*shared, 42);
  omp_free(shared, llvm_omp_target_shared_mem_alloc);
}

static void rectangles(void) {
  int from[3][4][5], to[2][3][4];
  for (int i = 0; i < 60; i++) from[i / 20][i / 5 % 4][i % 5] = i;
  int *block = omp_target_alloc(sizeof to, DEVICE);
  omp_target_memset(block, 0, sizeof to, DEVICE);
  size_t volume[] = {2, 2, 3}, to_at[] = {0, 1, 1}, from_at[] = {1, 2, 0}, to_size[] = {2, 3, 4}, from_size[] = {3, 4, 5}, zero[3] = {0};
  EXPECT(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, DEVICE, HOST) >= 3, 1);
  EXPECT(omp_target_memcpy_rect(block, from, sizeof(int), 3, volume, from_at, from_at, to_size, from_size, DEVICE, HOST) != 0, 1);
  EXPECT(omp_target_memcpy_rect(block, from, sizeof(int), 3, volume, to_at, from_at, to_size, from_size, DEVICE, HOST), 0);
  EXPECT(omp_target_memcpy_rect_async(to, block, sizeof(int), 3, to_size, zero, zero, to_size, to_size, HOST, DEVICE, 0, NULL), 0);
#pragma omp taskwait
  for (int i = 0; i < 24; i++) {
    int z = i / 12, y = i / 4 % 3, x = i % 4;
    EXPECT(to[z][y][x], y && x ? 20 * (z + 1) + 5 * (y + 1) + x - 1 : 0);
  }
  omp_target_free(block, DEVICE);
}

static void dependences(void) {
  int x = 0, copied = 0, *block = omp_target_alloc(sizeof x, DEVICE);
  omp_depend_t after;
#pragma omp depobj(after) depend(inout : x)
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : x) shared(x)
    {
      usleep(20000);
      x = 1;
    }
#pragma omp target enter data map(to : x) nowait depend(inout : x)
    for (int i = 0; i < 10; i++) {
#pragma omp target map(x) nowait depend(inout : x)
      x = 2 * x + i % 2;
    }
#pragma omp target update from(x) nowait depend(inout : x)
#pragma omp target exit data map(release : x) nowait depend(inout : x)
    omp_target_memcpy_async(block, &x, sizeof x, 0, 0, DEVICE, HOST, 1, &after);
    omp_target_memset_async(block, 0xff, 1, DEVICE, 1, &after);
    omp_target_memcpy_async(&copied, block, sizeof x, 0, 0, HOST, DEVICE, 1, &after);
#pragma omp taskwait
  }
  EXPECT(x, 0x555);
  EXPECT(copied, 0x5ff);
  omp_target_free(block, DEVICE);
}

static void interop(void) {
  omp_interop_t object = omp_interop_none;
  int status;
#pragma omp interop init(targetsync : object)
  EXPECT(omp_get_interop_int(object, omp_ipr_fr_id, &status), omp_ifr_level_zero);
  EXPECT(status, omp_irc_success);
  EXPECT(omp_get_interop_ptr(object, omp_ipr_targetsync, &status) != NULL, 1);
  omp_get_interop_int(object, omp_ipr_fr_name, &status);
  EXPECT(status, omp_irc_type_str);
#pragma omp interop use(object)
#pragma omp interop destroy(object)
  EXPECT(object, omp_interop_none);
}

enum { THREADS = 8, ROUNDS = 150, SIZE = 4096 };
static int table[SIZE], total;

/* Every thread maps table, so its copy is made and deleted over and over. */
static void *work(void *argument) {
  int own = (int)(long)argument;
  for (int round = 0; round < ROUNDS; round++) {
    int sum = 0;
#pragma omp target map(to : table) map(sum)
    for (int i = 0; i < SIZE; i++) sum += table[i] + own;
    EXPECT(sum, SIZE * (SIZE - 1) / 2 + SIZE * own);
#pragma omp target map(total)
#pragma omp atomic
    total++;
  }
  return NULL;
}

static void threads(void) {
  pthread_t all[THREADS];
  for (int i = 0; i < SIZE; i++) table[i] = i;
  for (long i = 0; i < THREADS; i++) pthread_create(&all[i], NULL, work, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(all[i], NULL);
  EXPECT(total, THREADS * ROUNDS);
  EXPECT(PRESENT(table), 0);
}

static void a_child_can_exit(void) {
  fflush(stdout);
  int status = -1;
  pid_t child = fork();
  if (child == 0) exit(7);
  wait(&status);
  EXPECT(status, 7 << 8);
}

int main(void) {
  queries();
  memory();
  a_child_can_exit(); /* before there are helper threads, which libomp would wait for */
  rectangles();
  dependences();
  interop();
  threads();
  return finish();
}
