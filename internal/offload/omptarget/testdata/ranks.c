/* Two MPI ranks that offload, each bound to a core. */
#define _GNU_SOURCE
#include <dirent.h>
#include <mpi.h>
#include <sched.h>

#include "check.h"

int main(int argc, char **argv) {
  int rank, ranks, cores = 0;
  long part = 0, total = 0;
  cpu_set_t own, other, common;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  sched_getaffinity(0, sizeof own, &own);

#pragma omp target teams distribute parallel for reduction(+ : part) map(cores)
  for (int i = 0; i < 1000000; i++) {
    if (i % ranks == rank) part += i;
    if (i == 0) cores = omp_get_num_procs();
  }
  MPI_Allreduce(&part, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(total, 1000000L * 999999 / 2);
  EXPECT(ranks, 2);

  EXPECT(cores, CPU_COUNT(&own));
  DIR *threads = opendir("/proc/self/task");
  for (struct dirent *thread = readdir(threads); thread; thread = readdir(threads)) {
    int failed = sched_getaffinity(atoi(thread->d_name), sizeof other, &other);
    if (!failed) EXPECT(CPU_EQUAL(&own, &other), 1);
  }
  MPI_Sendrecv(&own, sizeof own, MPI_BYTE, 1 - rank, 0, &other, sizeof other, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CPU_AND(&common, &own, &other);
  EXPECT(CPU_COUNT(&common), 0);
  MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return rank == 0 ? finish() : 0; /* only one rank prints, or the output could interleave */
}
