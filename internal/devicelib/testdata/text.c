/* <string.h>, <ctype.h>, and conversions between numbers and text. */
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <strings.h>

#include "compare.h"

#pragma omp begin declare target
#define SIGN(x) (((x) > 0) - ((x) < 0))
#define PLACE(found, start) SAME(offset_of(found, start))
#define PICK(array) array[draw(log) % COUNT(array)]

static long offset_of(const char *found, const char *start) { return found ? found - start : -1; }

static void random_text(Log *log, char *text, int most) {
  int length = draw(log) % (most + 1);
  for (int i = 0; i < length; i++) text[i] = "abAB,\xe9"[draw(log) % 6];
  text[length] = 0;
}

static void strings(Log *log) {
  char a[16], b[16], to[64] = {0}, *rest;
  random_text(log, a, 12);
  random_text(log, b, 3);
  size_t n = draw(log) % 6, length = strlen(a);
  int c = "aB,\xe9"[draw(log) % 5];
  SAME(length);
  SAME(strnlen(a, n));
  SAME(SIGN(strcmp(a, b)));
  SAME(SIGN(strncmp(a, b, n)));
  SAME(SIGN(strcasecmp(a, b)));
  SAME(SIGN(strncasecmp(a, b, n)));
  SAME(SIGN(strcoll(a, b)));
  SAME(SIGN(memcmp(a, b, strnlen(a, strlen(b)))));
  SAME(strspn(a, b));
  SAME(strcspn(a, b));
  SAME(ffs(length));
  PLACE(strchr(a, c), a);
  PLACE(strrchr(a, c), a);
  PLACE(strchrnul(a, c), a);
  PLACE(memchr(a, c, length), a);
  PLACE(memrchr(a, c, length), a);
  PLACE(strstr(a, b), a);
  PLACE(strcasestr(a, b), a);
  PLACE(strpbrk(a, b), a);
  PLACE(memmem(a, length, b, strlen(b)), a);

  memset(to, '.', 40 + n);
  PLACE(stpcpy(to, a), to);
  strcat(to, b);
  strncat(to, a, n);
  strncpy(to + 30, b, n);
  memmove(to + n, to + 2, length);
  SAME_BYTES(to, sizeof to);
  PLACE(stpncpy(to, b, n), to);
  PLACE(memccpy(to, a, c, length), to);
  SAME_BYTES(to, sizeof to);

  strcpy(to, a);
  for (char *token = strtok(to, b); token; token = strtok(NULL, b)) SAME_TEXT(token);
  strcpy(to, a);
  for (char *token = strtok_r(to, ",", &rest); token; token = strtok_r(NULL, ",", &rest)) SAME_TEXT(token);
  char *copy = rest = strdup(a), *start = strndup(a, n);
  while (rest) PLACE(strsep(&rest, b), copy);
  SAME_TEXT(start);
  free(copy);
  free(start);
}

static void characters(Log *log) {
  for (int c = -128; c < 256; c++) {
    SAME(isalnum(c) | isalpha(c) | isblank(c) | iscntrl(c) | isdigit(c) | isgraph(c));
    SAME(islower(c) | isprint(c) | ispunct(c) | isspace(c) | isupper(c) | isxdigit(c));
    SAME(!(isalpha)(c) + 2 * !(ispunct)(c) + 4 * !(isspace)(c) + 8 * !(isxdigit)(c));
    SAME(tolower(c));
    SAME(toupper(c));
  }
}

__attribute__((noinline)) static void print(Log *log, int line, const char *format, ...) {
  char text[1500];
  va_list args;
  va_start(args, format);
  int length = vsnprintf(text, sizeof text, format, args);
  va_end(args);
  note_bytes(log, line, text, length);
}
#define PRINT(...) print(log, __LINE__, __VA_ARGS__)

static double random_double(Log *log) {
  static const double edges[] = {0, -0.0, 0.5, 1.5, 2.5, 0.125, 9.5, 999.9996, 1e5, 1e-4, 1e23, DBL_MAX, DBL_MIN, 0x1p-1074, INFINITY, NAN};
  union {
    unsigned long bits;
    double value;
  } any = {draw(log)};
  switch (draw(log) % 4) {
  case 0: return any.value;
  case 1: return PICK(edges);
  case 2: return (int)any.bits % 100000 / 64.0;
  default: return (long)any.bits / 1e15;
  }
}

/* Makes a conversion with random flags, whose width and precision are arguments.
 * glibc drops the zeros of a %#g that rounds up to a power of ten, which C doesn't allow. */
static void random_format(Log *log, char *format, const char *end) {
  strcpy(format, "%");
  for (int i = 0; i < (tolower(*end) == 'g' ? 4 : 5); i++)
    if (draw(log) % 4 == 0) strncat(format, &"-+ 0#"[i], 1);
  strcat(strcat(format, "*.*"), end);
}

static void random_printing(Log *log) {
  static const char narrow[][4] = {"d", "i", "u", "o", "x", "X", "hd", "hhd", "hhu", "c"}, wide[][4] = {"ld", "llu", "zx", "jd", "lo", "p"};
  static const char real[][4] = {"f", "F", "e", "E", "g", "G", "a", "A", "lf"};
  char format[16];
  int width = draw(log) % 50 - 20, precision = draw(log) % 24 - 3;
  unsigned long value = draw(log);
  value >>= draw(log) % 64;
  random_format(log, format, PICK(narrow));
  PRINT(format, width, precision, (int)value);
  random_format(log, format, PICK(wide));
  PRINT(format, width, precision, value);
  random_format(log, format, "s");
  PRINT(format, width, precision, "seven c");
  for (int i = 0; i < 4; i++) {
    random_format(log, format, PICK(real));
    PRINT(format, width, i ? precision : 40 * precision, random_double(log));
  }
}

static void printing(Log *log) {
  char text[12], *made;
  PRINT("%s|%.3s|%%|%5c|%-7.2f|%ls|%p", (char *)0, (char *)0, 'x', 1.005, L"wide", (void *)0);
  PRINT("%d %g %c %ld %f %s %hhd", 1, 2.5, '3', LONG_MIN, 5.0f, "6", 263);
  PRINT("%#g %#.3g %#.0G %#g", 0.0, 25.0, 3e10, 1e-4);
  for (size_t size = 0; size <= sizeof text; size++) {
    memset(text, '.', sizeof text);
    SAME(snprintf(text, size, opaque("%s%5d"), "abcd", 17));
    SAME_BYTES(text, sizeof text);
  }
  SAME(snprintf(NULL, 0, opaque("%1000000d"), 1));
  SAME(sprintf(text, opaque("%03d:%x"), 7, 255));
  SAME_TEXT(text);
  SAME(asprintf(&made, "%s-%.30f", text, 0.1));
  SAME_TEXT(made);
  free(made);
  SAME_TEXT(strerror(ERANGE));
}

#define PARSED(note, call) \
  errno = 0;               \
  note(call);              \
  SAME(end - text);        \
  SAME(errno)

__attribute__((noinline)) static void parse(Log *log, const char *text, int base) {
  char *end;
  PARSED(SAME, strtol(text, &end, base));
  PARSED(SAME, strtoull(text, &end, base));
  PARSED(SAME, strtoimax(text, &end, base));
  PARSED(SAME_REAL, strtod(text, &end));
  PARSED(SAME_REAL, strtof(text, &end));
  SAME(atoi(text));
  SAME(atol(text));
  SAME_REAL(atof(text));
}

static void parsing(Log *log) {
  static const char texts[][32] = {
      "", " +", "-0", "0x", "0x.p1", " \t12abc", "0777", "-0x1F", "zz", "1e", "1e+", ".", ".5e-1x", "5.", "1.2.3", "inf", "-INFINITY", "infin",
      "nan", "nan(1_a)", "nan(", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
      "18446744073709551615", "18446744073709551616", "1e308", "1.8e308", "1e-400", "4.9e-324", "2.4703282292062327e-324",
      "2.4703282292062328e-324", "0x1p-1074", "0x1.8p-1074", "9007199254740993", "9007199254740993.0000000001", "16777217",
      "0x1.fffffffffffff8p1023", "0x1.000000000000080000001", "1e99999999999999999999", "0e999999", "3.4028235677973366e38"};
  for (log->round = 0; log->round < COUNT(texts); log->round++)
    for (int base = 0; base <= 36; base += base ? 13 : 10) parse(log, texts[log->round], base);
}

static void random_parsing(Log *log) {
  char text[1200];
  int precision = draw(log) % 8 ? draw(log) % 20 : 800;
  snprintf(text, sizeof text, draw(log) % 4 ? "%.*e" : "%.*a", precision, random_double(log));
  parse(log, text, 10);
  /* The float's midpoint is a tie, until a digit far down breaks it. */
  int length = snprintf(text, sizeof text, "%.900f", ldexp(draw(log) % 0x1000000 | 0x1000001, draw(log) % 100 - 100));
  parse(log, text, 16);
  text[length - 1] = '1';
  parse(log, text, 2);
}

static void scanning(Log *log) {
  static const char inputs[][40] = {
      "", "  ", "12", "12 x", "-7,0x1f 2.5e3 word rest", "+077,ff .5 a]b-c", "123456,7 -inf abcdefghij", "1,2 3 % 4", "1 ,2", "9,8 0x1p-2 z-a"};
  static const char formats[][40] = {"%d,%x %lf %7s%n", "%i,%o%lg %7[]a-c]%n", "%3d%*d,%u %4le%7[^ ]%n", " %hhd ,%hi %lf %% %c%n", "%u,%X %la %2c%n"};
  for (log->round = 0; log->round < COUNT(inputs) * COUNT(formats); log->round++) {
    int first = -1, second = -1, used = -1;
    double real = -1;
    char word[8] = "unset";
    SAME(sscanf(inputs[log->round / COUNT(formats)], formats[log->round % COUNT(formats)], &first, &second, &real, word, &used));
    PRINT("%d %d %g %s %d", first, second, real, word, used);
  }
  long wide;
  float single;
  SAME(sscanf(opaque("-5000000000 0.1"), "%ld%f", &wide, &single));
  SAME(wide);
  SAME_REAL(single);
}

static void exercise(Log *log) {
  characters(log);
  printing(log);
  parsing(log);
  scanning(log);
  EACH_ROUND {
    strings(log);
    random_printing(log);
    random_parsing(log);
  }
}
#pragma omp end declare target
