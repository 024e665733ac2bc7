// <stdio.h>: formatting into strings, and writing to the standard streams. Each
// call is one write, and nothing stays in a buffer.
#include "format.h"

using zeoffload::Output;

// glibc's inline putc_unlocked reads a FILE's first words, finds no room in its
// buffer, and calls __overflow.
struct FILE {
  u64 words[7];
};

static FILE streams[3]; // by descriptor

static int descriptor_of(FILE *stream) {
  if (stream == &streams[1]) return 1;
  if (stream == &streams[2]) return 2;
  errno = EBADF;
  return 0;
}

static bool write(FILE *stream, const char *text, size_t size, bool more = false) {
  int descriptor = descriptor_of(stream);
  if (descriptor) __zeoffload_write(descriptor, text, size, more);
  return descriptor;
}

// Defines a variadic function as a call of its counterpart that takes args.
#define VARIADIC(name, params, call) \
  int name params {                  \
    va_list args;                    \
    va_start(args, format);          \
    int length = call;               \
    va_end(args);                    \
    return length;                   \
  }

extern "C" {

FILE *stdout = &streams[1], *stderr = &streams[2];

NOINLINE int vsnprintf(char *to, size_t size, const char *format, va_list args) {
  Output out = {to, size ? size - 1 : 0};
  int length = zeoffload::format(out, format, args);
  if (size) to[out.used] = 0;
  return length;
}

NOINLINE int vfprintf(FILE *stream, const char *format, va_list args) {
  char buffer[256];
  Output out = {buffer, sizeof buffer, descriptor_of(stream)};
  if (!out.descriptor) return -1;
  int length = zeoffload::format(out, format, args);
  __zeoffload_write(out.descriptor, buffer, out.used, false);
  return length;
}

int vsprintf(char *to, const char *format, va_list args) { return vsnprintf(to, -1, format, args); }
int vprintf(const char *format, va_list args) { return vfprintf(stdout, format, args); }

int vasprintf(char **result, const char *format, va_list args) {
  va_list again;
  __builtin_va_copy(again, args);
  int length = vsnprintf(nullptr, 0, format, args);
  *result = length < 0 ? nullptr : (char *)malloc(length + 1L);
  length = *result ? vsprintf(*result, format, again) : -1;
  va_end(again);
  return length;
}

// printf itself is an instruction of OpenCL.std.
VARIADIC(fprintf, (FILE *stream, const char *format, ...), vfprintf(stream, format, args))
VARIADIC(sprintf, (char *to, const char *format, ...), vsprintf(to, format, args))
VARIADIC(snprintf, (char *to, size_t size, const char *format, ...), vsnprintf(to, size, format, args))
VARIADIC(asprintf, (char **result, const char *format, ...), vasprintf(result, format, args))

// _FORTIFY_SOURCE passes its level, and the room at the destination.
int __vfprintf_chk(FILE *stream, int, const char *format, va_list args) { return vfprintf(stream, format, args); }
int __vprintf_chk(int, const char *format, va_list args) { return vprintf(format, args); }
int __vasprintf_chk(char **result, int, const char *format, va_list args) { return vasprintf(result, format, args); }

int __vsprintf_chk(char *to, int, size_t room, const char *format, va_list args) {
  int length = vsnprintf(to, room, format, args);
  if (length >= 0 && size_t(length) >= room) __chk_fail();
  return length;
}

int __vsnprintf_chk(char *to, size_t size, int, size_t room, const char *format, va_list args) {
  if (size > room) __chk_fail();
  return vsnprintf(to, size, format, args);
}

VARIADIC(__printf_chk, (int, const char *format, ...), vprintf(format, args))
VARIADIC(__fprintf_chk, (FILE *stream, int, const char *format, ...), vfprintf(stream, format, args))
VARIADIC(__asprintf_chk, (char **result, int, const char *format, ...), vasprintf(result, format, args))
VARIADIC(__sprintf_chk, (char *to, int, size_t room, const char *format, ...), __vsprintf_chk(to, 0, room, format, args))
VARIADIC(__snprintf_chk, (char *to, size_t size, int, size_t room, const char *format, ...), __vsnprintf_chk(to, size, 0, room, format, args))

size_t fwrite(const void *data, size_t size, size_t count, FILE *stream) {
  return size && count && write(stream, (const char *)data, size * count) ? count : 0;
}

int fputc(int c, FILE *stream) {
  char byte = c;
  return write(stream, &byte, 1) ? (u8)c : EOF;
}

int fputs(const char *text, FILE *stream) { return write(stream, text, strlen(text)) ? 1 : EOF; }

int puts(const char *text) {
  size_t length = strlen(text);
  return write(stdout, text, length, true) && write(stdout, "\n", 1) ? min<size_t>(length + 1, __INT_MAX__) : EOF;
}

void perror(const char *context) {
  const char *message = strerror(errno);
  if (context && *context) {
    write(stderr, context, strlen(context), true);
    write(stderr, ": ", 2, true);
  }
  write(stderr, message, strlen(message), true);
  write(stderr, "\n", 1);
}

int putc(int c, FILE *stream) { return fputc(c, stream); }
int _IO_putc(int c, FILE *stream) { return fputc(c, stream); }
int __overflow(FILE *stream, int c) { return fputc(c, stream); }
int putchar(int c) { return fputc(c, stdout); }
int fflush(FILE *stream) { return !stream || descriptor_of(stream) ? 0 : EOF; }

int fputc_unlocked(int c, FILE *stream) { return fputc(c, stream); }
int putc_unlocked(int c, FILE *stream) { return fputc(c, stream); }
int putchar_unlocked(int c) { return putchar(c); }
int fputs_unlocked(const char *text, FILE *stream) { return fputs(text, stream); }
size_t fwrite_unlocked(const void *data, size_t size, size_t count, FILE *stream) { return fwrite(data, size, count, stream); }
int fflush_unlocked(FILE *stream) { return fflush(stream); }
}
