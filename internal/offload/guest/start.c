/* Starts Go's runtime at the first use. Until then the library has no thread, descriptor
 * or signal handler, so a program can fork, close descriptors and set variables freely. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "_cgo_export.h"

static void (*start_go)(int argc, char **argv);
static go_signal *go_signals;

/* The cores that the process had when it loaded us. The thread that offloads
 * first may be bound to one by then, as OMP_PROC_BIND does. */
static cpu_set_t cores[8];
static int knows_cores;

static atomic_int has_begun;
static int is_forked;
static const char *failure;

static void note_fork(void) { is_forked = has_begun; }

void zeoffload_loaded(void (*start)(int, char **), go_signal *signals) {
  start_go = start;
  go_signals = signals;
  knows_cores = sched_getaffinity(0, sizeof cores, cores) == 0;
  pthread_atfork(NULL, NULL, note_fork);
}

int zeoffload_is_forked(void) { return is_forked; }

/* Returns what Linux gives a new program: its arguments, its environment and the auxiliary
 * vector, end to end. Go would otherwise read the originals, which lack what the program
 * has set since. Go keeps pointers into the block. */
static char **describe_process(void) {
  /* Go must not preempt by SIGURG, which is the program's, nor take back what zeoffloadAdoptThread reserves. */
  static char settings[512];
  snprintf(settings, sizeof settings, "GODEBUG=%.400s,asyncpreemptoff=1,gcshrinkstackoff=1", getenv("GODEBUG") ?: "");
  static const unsigned long tags[] = {AT_PAGESZ, AT_HWCAP, AT_HWCAP2, AT_SECURE, AT_SYSINFO_EHDR};
  enum { TAG_COUNT = sizeof tags / sizeof *tags, OTHER_WORDS = 7 + 2 * TAG_COUNT };
  size_t count = 0;
  while (environ && environ[count]) count++;
  char **block = calloc(count + OTHER_WORDS, sizeof *block), **next = block;
  if (!block) return NULL;
  *next++ = "zeoffload";
  *next++ = NULL;
  *next++ = settings; /* Go takes the first of a name */
  for (size_t i = 0; i < count; i++) *next++ = environ[i];
  *next++ = "PATH=/usr/local/bin:/usr/bin:/bin"; /* for a daemon that has cleared its environment */
  *next++ = NULL;
  for (int i = 0; i < TAG_COUNT; i++) {
    *next++ = (char *)tags[i];
    *next++ = (char *)getauxval(tags[i]);
  }
  return block;
}

/* Go ends the process if it can't reserve its address space, so that is tried first. */
static int has_address_space(void) {
  const size_t needed = (size_t)1640 << 20;
  void *trial = mmap(NULL, needed, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, needed) == 0;
}

/* A file of ours or of a driver's must not get the number of a closed standard stream, where the
 * program would read or overwrite it. Reads and writes of these stand-ins fail as if they were closed. */
static void occupy_closed_streams(void) {
  int fd;
  while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO) continue;
  if (fd >= 0) close(fd);
}

/* Go's threads inherit this one's signal mask, cores and floating-point mode. */
static void *run_start(void *process) {
  if (knows_cores) sched_setaffinity(0, sizeof cores, cores); /* it fails if they have all been taken away */
  fesetenv(FE_DFL_ENV);
  start_go(1, process);
  zeoffloadStarted();
  return NULL;
}

static const char *try_start(void) {
  if (!start_go) return "libzeoffload.so was not linked as its Makefile links it";
  if (!zeoffload_hide_signals(go_signals)) return "libzeoffload.so was built with a release of Go whose runtime it doesn't know";
  if (!has_address_space()) return "Go's runtime needs 1.6 GiB of address space, more than the limit leaves (ulimit -v)";
  char **process = describe_process();
  if (!process) return "out of host memory";

  occupy_closed_streams();
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_start, process) != 0) {
    free(process);
    return "no thread can be started (ulimit -u)";
  }
  pthread_join(thread, NULL);
  setrlimit(RLIMIT_NOFILE, &files); /* package syscall has raised it */
  zeoffload_share_faults();
  return NULL;
}

static void start(void) {
  sigset_t all, mask;
  int cancel_state;
  has_begun = 1;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  failure = try_start();
  pthread_setcancelstate(cancel_state, NULL);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

const char *zeoffload_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  return failure;
}
