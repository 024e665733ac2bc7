/* Output, and the ways in which a launch ends. The argument chooses one. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print(void) {
#pragma omp target
  {
    int length = printf("%s %d\n", "printf", -12);
    fprintf(stdout, "%d %.2f %600s\n", length, 2.675, "is long");
    fprintf(stderr, "error %#x\n", 255);
    fputs("fputs ", stderr);
    fputc('a', stderr);
    putc('\n', stderr);
    fwrite("fw\0rite", 2, 3, stdout);
    putchar('!');
    fprintf(stdout, "%d\n", puts("puts"));
    errno = ERANGE;
    perror("context");
    fflush(stdout);
  }
}

static void print_lines(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 2000; i++) fprintf(stderr, "%0*d|%0*d\n", 300, i, 300, i);
}

/* Each thread has its own errno, and rand gives each of its numbers once. */
static void share_state(void) {
  long sum = 0, wrong = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, wrong)
  for (int i = 0; i < 200000; i++) {
    errno = 0;
    strtol(i % 2 ? "99999999999999999999" : "1", NULL, 10);
    sum += rand();
    wrong += errno != (i % 2 ? ERANGE : 0);
  }
  printf("%ld %ld\n", sum, wrong);
}

static void say_goodbye(void) { puts("goodbye"); }

static void leave(int status) {
  atexit(say_goodbye);
#pragma omp target teams distribute
  for (int i = 0; i < 100; i++) {
    if (i != 57) continue;
    fprintf(stderr, "leaving with %d\n", status);
    exit(status);
  }
  puts("still here");
}

static void leave_later(void) {
#pragma omp target nowait
  exit(5);
#pragma omp taskwait
  puts("still here");
}

static void use_stale_pointer(void) {
#pragma omp target
  {
    char *volatile old = malloc(8), *volatile moved = realloc(old, 9);
    old[0] = moved[0];
  }
}

static void overflow(int n) {
#pragma omp target
  {
    char text[4];
    __builtin___sprintf_chk(text, 1, sizeof text, "%d", n);
    puts(text);
  }
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "print")) print();
  if (!strcmp(argv[1], "lines")) print_lines();
  if (!strcmp(argv[1], "share")) share_state();
  if (!strcmp(argv[1], "exit")) leave(atoi(argv[2]));
  if (!strcmp(argv[1], "nowait")) leave_later();
  if (!strcmp(argv[1], "stale")) use_stale_pointer();
  if (!strcmp(argv[1], "overflow")) overflow(atoi(argv[2]));
}
