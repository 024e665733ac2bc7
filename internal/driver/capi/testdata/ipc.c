/* Two processes that share memory and events. Usage: ipc bytes|descriptors, for how they pass the handles. */
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

enum { FILLED, COPIED, FAULTED, EVENT_COUNT };
static ze_driver_handle_t driver;
static ze_command_list_handle_t list;
static ze_event_handle_t event[EVENT_COUNT];
static int channel, sends_descriptors;

static void start(void) {
  uint32_t one = 1;
  MUST(zeInit(0));
  MUST(zeDriverGet(&one, &driver));
  MUST(zeDeviceGet(driver, &one, &device));
  MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  MUST(zeCommandListCreateImmediate(context, device, &asynchronous, &list));
}

static void create_events(ze_event_pool_handle_t pool) {
  for (int i = 0; i < EVENT_COUNT; i++) MUST(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, .index = i}, &event[i]));
}

/* Sends or receives a handle, and perhaps the descriptor in its first 4 bytes. */
static void pass(char *handle, int sends) {
  union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
  } control = {{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  struct iovec bytes = {handle, ZE_MAX_IPC_HANDLE_SIZE};
  struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sends_descriptors ? sizeof control : 0};
  memcpy(CMSG_DATA(&control.header), handle, sizeof(int));
  WANT(sends ? sendmsg(channel, &message, 0) : recvmsg(channel, &message, 0), ZE_MAX_IPC_HANDLE_SIZE);
  if (sends_descriptors) memcpy(handle, CMSG_DATA(&control.header), sizeof(int));
}

static void importer(void) {
  ze_ipc_mem_handle_t memory_handle = {0};
  ze_ipc_event_pool_handle_t pool_handle = {0};
  pass(memory_handle.data, 0);
  pass(pool_handle.data, 0);
  int *data;
  ze_event_pool_handle_t pool;
  MUST(zeMemOpenIpcHandle(context, device, memory_handle, 0, (void **)&data));
  MUST(zeEventPoolOpenIpcHandle(context, pool_handle, &pool));
  create_events(pool);
  MUST(zeCommandListAppendMemoryCopy(list, data + 2, data, 2 * sizeof(int), event[COPIED], 1, &event[FILLED]));
  WANT(zeEventHostSynchronize(event[FAULTED], UINT64_MAX), ZE_RESULT_ERROR_UNKNOWN);
  const char *reason;
  ze_result_t (*describe)(ze_driver_handle_t, const char **);
  MUST(zeDriverGetExtensionFunctionAddress(driver, "zeDriverGetLastErrorDescription", (void **)&describe));
  MUST(describe(driver, &reason));
  WANT(strstr(reason, "in the process that signalled the event: copy of 4 bytes") != NULL, 1);
  MUST(zeMemCloseIpcHandle(context, data));
  MUST(zeEventPoolCloseIpcHandle(pool));
}

static void exporter(void) {
  int *data, before = 5, after = 6, result[4];
  MUST(zeMemAllocDevice(context, &(ze_device_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC}, sizeof result, 0, device, (void **)&data));
  ze_event_pool_handle_t pool;
  const ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_IPC, EVENT_COUNT};
  MUST(zeEventPoolCreate(context, &desc, 1, &device, &pool));
  create_events(pool);
  MUST(zeCommandListAppendMemoryFill(list, data, &before, sizeof before, sizeof result, event[FAULTED], 0, NULL));
  MUST(zeEventHostSynchronize(event[FAULTED], UINT64_MAX));
  MUST(zeEventHostReset(event[FAULTED]));

  ze_ipc_mem_handle_t memory_handle;
  ze_ipc_event_pool_handle_t pool_handle;
  MUST(zeMemGetIpcHandle(context, data, &memory_handle));
  MUST(zeEventPoolGetIpcHandle(pool, &pool_handle));
  pass(memory_handle.data, 1);
  pass(pool_handle.data, 1);
  MUST(zeCommandListAppendMemoryFill(list, data + 1, &after, sizeof after, sizeof after, event[FILLED], 0, NULL));
  MUST(zeEventHostSynchronize(event[COPIED], UINT64_MAX));
  MUST(zeEventHostReset(event[COPIED]));
  MUST(zeCommandListAppendMemoryCopy(list, result, data, sizeof result, event[COPIED], 0, NULL));
  MUST(zeEventHostSynchronize(event[COPIED], UINT64_MAX));
  WANT(memcmp(result, (int[]){5, 6, 5, 6}, sizeof result), 0);
  MUST(zeCommandListAppendMemoryCopy(list, result, (void *)8, 4, event[FAULTED], 0, NULL));
}

static void join(void) {
  int status;
  WANT(wait(&status) > 0 && status == 0, 1);
}

/* The child of a later fork can't use the driver, and a call that returns a handle must say so with null. */
static void forked(void) {
  ze_context_handle_t (*default_context)(ze_driver_handle_t);
  MUST(zeDriverGetExtensionFunctionAddress(driver, "zeDriverGetDefaultContext", (void **)&default_context));
  MUST(zeContextGetStatus(default_context(driver)));
  if (fork() == 0) _exit(default_context(driver) != NULL);
  join();
}

int main(int argc, char **argv) {
  WANT(argc, 2);
  sends_descriptors = strcmp(argv[1], "descriptors") == 0;
  int ends[2];
  WANT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  int is_child = fork() == 0;
  alarm(60); /* in case the other fails */
  channel = ends[is_child];
  start();
  if (is_child) {
    importer();
    return 0;
  }
  exporter();
  join();
  forked();
  puts("done");
  return 0;
}
