/* Helpers for api.c and together.c. Both programs run in the repository's testdata folder. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <offload/OffloadAPI.h>

static int failures;

#define EXPECT(condition) expect_true(__LINE__, (condition), #condition)
#define FAILS(code, call) expect_code(__LINE__, OL_ERRC_##code, call)
#define OK(call) FAILS(SUCCESS, call)

static void expect_true(int line, bool holds, const char *text) {
  if (holds) return;
  failures++;
  printf("line %d: %s\n", line, text);
}

/* A null result is success. Any other must have details. */
static void expect_code(int line, ol_errc_t want, ol_result_t got) {
  if (got ? got->Code == want && *got->Details : want == OL_ERRC_SUCCESS) return;
  failures++;
  printf("line %d: got %d (%s), want %d\n", line, got ? got->Code : 0, got ? got->Details : "success", want);
}

static ol_device_handle_t cpu, host;

/* A callback for olIterateDevices that sets cpu and host. Given a counter, it counts the call and stops the iteration. */
static bool note_device(ol_device_handle_t device, void *count) {
  ol_device_type_t type;
  OK(olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, sizeof type, &type));
  if (type == OL_DEVICE_TYPE_CPU) cpu = device;
  if (type == OL_DEVICE_TYPE_HOST) host = device;
  if (!count) return true;
  *(int *)count += 1;
  return false;
}

static char bytes[1 << 20];

/* Reads a file into bytes, and returns its size. */
static size_t read_file(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) {
    perror(path);
    exit(1);
  }
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  return size;
}

static ol_program_handle_t load(const char *path) {
  ol_program_handle_t program = NULL;
  OK(olCreateProgram(cpu, bytes, read_file(path), &program));
  memset(bytes, 0, sizeof bytes); /* the library has its own copy */
  return program;
}

static ol_symbol_handle_t symbol(ol_program_handle_t program, const char *name, ol_symbol_kind_t kind) {
  ol_symbol_handle_t found = NULL;
  OK(olGetSymbol(program, name, kind, &found));
  return found;
}

static void *address_of(ol_program_handle_t program, const char *name) {
  void *address = NULL;
  OK(olGetSymbolInfo(symbol(program, name, OL_SYMBOL_KIND_GLOBAL_VARIABLE), OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof address, &address));
  return address;
}
