/* One process that uses liboffload, OpenMP and, through the system's loader, libze_cpu. */
#include <level_zero/ze_api.h>

#include "common.h"

/* Counts the copies of libzeoffload's code in the process. */
static int go_runtimes(void) {
  char line[4096];
  int count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) count += strstr(line, " r-xp ") && strstr(line, "libzeoffload");
  fclose(maps);
  return count;
}

int main(void) {
  uint32_t count = 1;
  ze_driver_handle_t driver;
  ze_context_handle_t context;
  int *shared;
  EXPECT(zeInit(0) == ZE_RESULT_SUCCESS);
  EXPECT(zeDriverGet(&count, &driver) == ZE_RESULT_SUCCESS);
  EXPECT(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context) == ZE_RESULT_SUCCESS);
  EXPECT(zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}, sizeof(int), 4, (void **)&shared) == ZE_RESULT_SUCCESS);

  OK(olInit());
  OK(olIterateDevices(note_device, NULL));
  ol_program_handle_t program = load("programs/basics.O2.spv");
  OK(olLaunchKernel(NULL, cpu, symbol(program, "bump", OL_SYMBOL_KIND_KERNEL), NULL, 0, &(ol_kernel_launch_size_args_t){1, {1, 1, 1}, {2, 1, 1}, 0}));
  OK(olMemcpy(NULL, shared, host, address_of(program, "counter"), cpu, sizeof(int)));

#pragma omp target map(shared[0 : 1])
  *shared += 100;
  OK(olShutDown()); /* this must leave the other two libraries working */
#pragma omp target map(shared[0 : 1])
  *shared += 1000;

  printf("%d, with %d Go runtime\n", *shared, go_runtimes());
  EXPECT(zeMemFree(context, shared) == ZE_RESULT_SUCCESS);
  EXPECT(zeContextDestroy(context) == ZE_RESULT_SUCCESS);
  return failures;
}
