/* Work for tools and profiles to observe. The argument names the part to run. tool.c knows of pool. */
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

_Alignas(128) int pool[1024];

/* A function that makes a task starts libomp on entry, which main must not. */
#define APART __attribute__((noinline))

/* LLVM's runtime reports all of this as ours does. */
APART static void common(void) {
  int *in = pool, *out = pool + 128, host = omp_get_initial_device();
  in[0] = 20;
#pragma omp target map(to : in[0 : 100]) map(from : out[0 : 50])
  out[0] = in[0] + 1;
#pragma omp target data map(in[0 : 100])
  {
#pragma omp target teams distribute parallel for num_teams(2)
    for (int i = 0; i < 100; i++) in[i]++;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 100; i++) in[i]++;
#pragma omp target update from(in[4 : 10])
#pragma omp target update to(in[8 : 2]) nowait
#pragma omp taskwait
  }
#pragma omp target firstprivate(pool) map(from : out[0 : 1]) if (0)
  out[0] = pool[0];
#pragma omp target firstprivate(pool)
  pool[0]++;
#pragma omp target map(out[0 : 1]) nowait
  out[0]++;
#pragma omp taskwait
#pragma omp target map(out[0 : 1]) device(host)
  out[0]++;

  void *block = omp_target_alloc(400, 0);
  size_t volume[] = {2, 3}, offsets[] = {0, 0}, extent[] = {10, 10};
  omp_target_memcpy_rect(block, in, sizeof(int), 2, volume, offsets, offsets, extent, extent, 0, host);
  omp_target_memcpy(out, block, 8, 4, 0, host, 0);
  omp_target_memcpy(out, in, 8, 0, 0, host, host);
  omp_target_associate_ptr(out, block, 40, 0, 0);
  omp_target_disassociate_ptr(out, 0);
  omp_target_free(block, 0);
}

/* LLVM's x86 plugin does these through buffers on the host instead. */
static void routines(void) {
  char *block = omp_target_alloc(64, 0);
  omp_target_memset(block, 1, 8, 0);
  omp_target_memcpy(block, block, 8, 32, 0, 0, 0);
  omp_target_memcpy(pool, block, 4, 0, 32, omp_get_initial_device(), 0);
  omp_target_free(block, 0);
}

static void *repeat(void *counter) {
  int *count = counter;
  for (int i = 0; i < 50; i++) {
#pragma omp target map(count[0 : 1]) /* repeated */
    count[0]++;
  }
  return NULL;
}

static void threads(void) {
  pthread_t others[4];
  for (int i = 0; i < 4; i++) pthread_create(&others[i], NULL, repeat, pool + 32 * i);
  for (int i = 0; i < 4; i++) pthread_join(others[i], NULL);
  printf("counted %d\n", pool[0] + pool[32] + pool[64] + pool[96]);
}

static void on_alarm(int signal) { exit(6); }

static void interrupted(void) {
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
#pragma omp target map(pool[0 : 1])
  while (*(volatile int *)pool) continue;
}

APART static void exit_in_task(void) {
#pragma omp target nowait
  exit(7);
#pragma omp taskwait
}

static void late(void) { repeat(pool); }

int main(int argc, char **argv) {
#define PART(name) if (strcmp(argv[1], name) == 0)
  PART("common") common();
  PART("routines") routines();
  PART("threads") threads();
  PART("at exit") return atexit(late);
  if (strncmp(argv[1], "repeat", 6) != 0) return 0;
  repeat(pool);
  PART("repeat, then fail") {
#pragma omp target update from(present : pool[0 : 1])
  }
  PART("repeat, then exit on a signal") interrupted();
  PART("repeat, then exit in a task's region") exit_in_task();
  PART("repeat, then fork and move") {
    if (fork() == 0) exit(0);
    return wait(NULL) < 0 || chdir("/") != 0;
  }
  return 0;
}
