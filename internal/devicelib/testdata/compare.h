/* Runs a program's exercise() on the host and on the device, and compares the
 * values that it notes. The host's glibc and libstdc++ are the oracle. The
 * program's argument is the number of random rounds. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma omp begin declare target
typedef struct {
  int line, round;
  unsigned long exact;
  double re, im, tolerance; /* which is relative to the larger part, or to scale if that is more */
  double scale;
  char text[40];
} Note;

typedef struct {
  Note *notes;
  long count, capacity;
  int round, rounds;
  unsigned long state;
} Log;

static void exercise(Log *log);

__attribute__((noinline)) static Note *note_exact(Log *log, int line, unsigned long value) {
  Note *n = &log->notes[log->count < log->capacity ? log->count : 0];
  log->count++;
  n->line = line;
  n->round = log->round;
  n->exact = value;
  return n;
}

__attribute__((noinline)) static void note_near(Log *log, int line, double re, double im, double tolerance, double scale) {
  Note *n = note_exact(log, line, 0);
  n->re = re;
  n->im = im;
  n->tolerance = tolerance;
  n->scale = scale;
}

__attribute__((noinline)) static void note_bytes(Log *log, int line, const char *bytes, unsigned long size) {
  Note *n = note_exact(log, line, size);
  for (unsigned long i = 0; i < size; i++) {
    n->exact = n->exact * 1000003 + bytes[i];
    if (i + 1 < sizeof n->text) n->text[i] = bytes[i];
  }
}

/* Marsaglia's xorshift. */
__attribute__((noinline)) static unsigned long draw(Log *log) {
  log->state ^= log->state << 13;
  log->state ^= log->state >> 7;
  log->state ^= log->state << 17;
  return log->state;
}

/* Keeps the compiler from working a call out by itself. */
__attribute__((noinline)) static const char *opaque(const char *text) {
  static const char *volatile hidden;
  hidden = text;
  return hidden;
}
#pragma omp end declare target

#define SAME(value) note_exact(log, __LINE__, (unsigned long)(value))
#define SAME_BYTES(bytes, size) note_bytes(log, __LINE__, (const char *)(bytes), size)
#define SAME_TEXT(text) SAME_BYTES(text, strlen(text))
#define NEAR(value, tolerance) note_near(log, __LINE__, value, 0, tolerance, 0)
#define SAME_REAL(value) NEAR(value, 0)
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
#define EACH_ROUND for (log->round = 0; log->round < log->rounds; log->round++)

/* Without a tolerance, zeros must agree in sign. */
static int parts_agree(double want, double got, double error) {
  if (want != want || got != got) return want != want && got != got;
  if (want == got) return error != 0 || __builtin_signbit(want) == __builtin_signbit(got);
  return __builtin_isfinite(want) && __builtin_fabs(want - got) <= error;
}

static double finite_size(double x) { return __builtin_isfinite(x) ? __builtin_fabs(x) : 0; }

static int notes_agree(const Note *want, const Note *got) {
  double error = want->tolerance * fmax(fmax(finite_size(want->re), finite_size(want->im)), want->scale);
  return want->line == got->line && want->exact == got->exact && parts_agree(want->re, got->re, error) && parts_agree(want->im, got->im, error);
}

static void show(const char *side, const Note *n) {
  printf("  %s: line %d, %ld, %.17g %.17g, \"%s\"\n", side, n->line, (long)n->exact, n->re, n->im, n->text);
}

int main(int argc, char **argv) {
  int rounds = argc > 1 ? atoi(argv[1]) : 100, differences = 0;
  long capacity = 200000 + 400L * rounds, count = 0;
  Note *got = (Note *)calloc(capacity, sizeof(Note));
  Log host = {(Note *)calloc(capacity, sizeof(Note)), 0, capacity, 0, rounds, 0x9e3779b97f4a7c15};
  exercise(&host);
  if (host.count == 0 || host.count > capacity) return printf("there are %ld notes\n", host.count), 1;
  capacity = host.count;
#pragma omp target map(got[:capacity], count)
  {
    Log device = {got, 0, capacity, 0, rounds, 0x9e3779b97f4a7c15};
    exercise(&device);
    count = device.count;
  }
  if (count != host.count) return printf("%ld notes on the host, and %ld on the device\n", host.count, count), 1;
  for (long i = 0; i < count && differences < 20; i++) {
    if (notes_agree(&host.notes[i], &got[i])) continue;
    printf("note %ld, in round %d, differs\n", i, got[i].round);
    show("host", &host.notes[i]);
    show("device", &got[i]);
    differences++;
  }
#ifdef FURTHER_CHECK
  if (!FURTHER_CHECK) return puts("the further check failed"), 1;
#endif
  if (!differences) puts("ok");
  return differences != 0;
}
