/* Implements version 2 of LLVM's pass plugin interface, and declares two C++ functions that the C API lacks.
 * A fatal error may longjmp out of the compilation, so it is raised here in C, with no Go frame on the stack. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "_cgo_export.h"

void *write_to_stream(void *stream, const char *bytes, size_t size) __asm__("_ZN4llvm11raw_ostream5writeEPKcm");
_Noreturn void report_fatal_error(const char *reason, bool is_a_crash) __asm__("_ZN4llvm18report_fatal_errorEPKcb");

enum { OBJECT_FILE = 1 };

/* Returns true if it has written the output. Textual output, which -S asks for, is left to clang. */
static bool before_code_generation(void *module, void *machine, int file_type, void *stream) {
  if (file_type != OBJECT_FILE) return false;
  size_t size = 0;
  char *failure = NULL;
  char *code = zeoffloadCompile(module, machine, &size, &failure);
  if (failure) report_fatal_error(failure, false);
  if (!code) return false;
  write_to_stream(stream, code, size);
  free(code);
  return true;
}

struct plugin_info {
  uint32_t interface_version;
  const char *name, *version;
  void (*register_passes)(void *builder);
  bool (*before_code_generation)(void *module, void *machine, int file_type, void *stream);
};

struct plugin_info llvmGetPassPluginInfo(void) { return (struct plugin_info){2, "zeoffload", "1", NULL, before_code_generation}; }
