/* Each scenario is something that a program may do with its own process: signals, children, exits
 * and resources. The first argument names one. The exit status is 0 if offloading made no
 * difference, so that the scenario went as POSIX says it should. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "offload.h"

#define REQUIRE(condition) require(__LINE__, (condition) != 0, #condition)

static void require(int line, int holds, const char *text) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, text);
  _exit(1);
}

/* The second and third arguments. */
static const char *library; /* the path of the shared library built from constructor.c */
static const char *scripts; /* the path of this folder */

static void succeed(task what, int times) {
  const char *error = offload(what, times);
  if (!error) return;
  fprintf(stderr, "%s\n", error);
  _exit(1);
}

static void work(void) { succeed(ANSWER, 1); }

static void build_afresh(void) { setenv("ZEOFFLOAD_CACHE_SIZE", "0", 1); }

/* Makes the next build run one of this folder's scripts as its C compiler. */
static void build_with(const char *script) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", scripts, script);
  setenv("ZEOFFLOAD_CC", path, 1);
  build_afresh();
}

static void handle(int number, void (*handler)(int), int flags) {
  sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static int entries_of(const char *folder) {
  DIR *list = opendir(folder);
  int count = -2; /* for "." and ".." */
  while (readdir(list)) count++;
  closedir(list);
  return count;
}

static int status_of(void (*in_child)(void)) {
  pid_t child = fork();
  if (child == 0) {
    in_child();
    exit(0);
  }
  int status;
  REQUIRE(waitpid(child, &status, 0) == child);
  return status;
}

/* Signals */

/* On AArch64, the library adds SA_ONSTACK to the program's handlers. That may take up to TICK microseconds. */
#ifdef __aarch64__
enum { ADDED_FLAGS = SA_ONSTACK, TICK = 20000 };
#else
enum { ADDED_FLAGS = 0, TICK = 0 };
#endif

static volatile sig_atomic_t handled;
static void count(int number) { handled++; }

static void leaves_actions_and_mask(void) {
  struct sigaction before[NSIG] = {0}, after;
  sigset_t all, mask_before, mask_after;
  handle(SIGPIPE, count, 0);
  handle(SIGURG, count, 0);
  handle(SIGINT, count, SA_RESETHAND);
  for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &before[number]);
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
  sigprocmask(SIG_SETMASK, NULL, &mask_before);
  succeed(ANSWER, 100);
  sigprocmask(SIG_SETMASK, NULL, &mask_after);
  for (int number = 1; number < NSIG; number++) {
    REQUIRE(sigismember(&mask_before, number) == sigismember(&mask_after, number));
    int is_fault = number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGTRAP;
    if (is_fault) continue;
    int is_reserved = sigaction(number, NULL, &after) != 0;
    if (is_reserved) continue;
    REQUIRE(after.sa_handler == before[number].sa_handler);
    REQUIRE((after.sa_flags | ADDED_FLAGS) == (before[number].sa_flags | ADDED_FLAGS));
  }
}

/* A signal that the program blocks must stay pending, and not go to one of the library's threads.
 * Those have started before the program blocks it, and Go would normally unblock some signals on them. */
static void keeps_signals_for_sigwait(void) {
  const int numbers[] = {SIGTERM, SIGINT, SIGCHLD, SIGPROF, SIGURG, SIGPIPE, SIGSTKFLT, SIGRTMIN};
  work();
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, numbers[i]);
    sigprocmask(SIG_BLOCK, &one, NULL);
    kill(getpid(), numbers[i]);
    usleep(5000);
    REQUIRE(sigtimedwait(&one, NULL, &(struct timespec){0}) == numbers[i]);
  }
}

static void use_much_stack(int number) {
  volatile char frame[256 << 10];
  for (size_t i = 0; i < sizeof frame; i += 64) frame[i] = (char)0xee;
  handled++;
}

static void runs_large_handlers(void) {
  work();
  handle(SIGALRM, use_much_stack, SA_RESTART);
  handle(SIGPROF, use_much_stack, SA_RESTART | SA_ONSTACK);
  usleep(TICK);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  while (handled < 300) succeed(ANSWER, 1000);
}

static sigjmp_buf recovery;

static void recover(int number) {
  sigset_t mask;
  sigprocmask(SIG_SETMASK, NULL, &mask);
  REQUIRE(sigismember(&mask, SIGSEGV) && !sigismember(&mask, SIGTERM));
  handled++;
  siglongjmp(recovery, 1);
}

/* The program's one-shot handler must get the first fault, and the second must kill the process. */
static void fault_twice(void) {
  handle(SIGSEGV, recover, SA_RESETHAND);
  work();
  sigsetjmp(recovery, 1);
  REQUIRE(handled < 2);
  *(volatile int *volatile)NULL = 1;
}

static void passes_on_faults(void) {
  int status = status_of(fault_twice);
  REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

/* Runs a scenario that requires an error, in a child. OpenMP reports an error by aborting, so that counts too. */
static void require_error(void (*scenario)(void)) {
  int status = status_of(scenario);
  REQUIRE(WIFSIGNALED(status) ? WTERMSIG(status) == SIGABRT : WEXITSTATUS(status) == 0);
}

static void fault_with_all_blocked(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
  REQUIRE(offload(FAULT, 1));
}

static void catches_blocked_faults(void) { require_error(fault_with_all_blocked); }

static void ignores_sigpipe(void) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  close(ends[0]);
  dup2(ends[1], STDOUT_FILENO);
  work();
  signal(SIGPIPE, SIG_IGN);
  succeed(PRINT, 3);
}

/* Children */

static void ignores_sigchld(void) {
  build_afresh();
  signal(SIGCHLD, SIG_IGN);
  work();
}

static void reap(int number) {
  handled++;
  while (waitpid(-1, NULL, WNOHANG) > 0) continue;
}

static void sees_no_child(void) {
  build_afresh();
  handle(SIGCHLD, reap, 0);
  work();
  REQUIRE(handled == 0);
  pid_t child = wait(NULL);
  REQUIRE(child < 0 && errno == ECHILD);
}

static void forks_first(void) {
  REQUIRE(entries_of("/proc/self/task") == 1);
  REQUIRE(status_of(work) == 0);
  work();
}

static void be_refused(void) { REQUIRE(offload(ANSWER, 1)); }
static void do_nothing(void) {}

static void forks_later(void) {
  work();
  require_error(be_refused);
  REQUIRE(status_of(do_nothing) == 0);
  work();
}

/* Exits. Most of these first run once to build the image, so that the exit comes during the launches. */

static void leave(int number) { exit(0); }

static void exits_in_handler(task what) {
  work();
  handle(SIGALRM, leave, 0);
  ualarm(100000, 0);
  for (;;) succeed(what, 100000);
}

static void exits_in_handler_during_kernel(void) { exits_in_handler(SPIN); }
static void exits_in_handler_between_kernels(void) { exits_in_handler(ANSWER); }

static void *leave_soon(void *unused) {
  usleep(100000);
  exit(0);
}

static void exits_on_thread(task what) {
  pthread_t thread;
  work();
  pthread_create(&thread, NULL, leave_soon, NULL);
  for (;;) succeed(what, 100000);
}

static void exits_on_thread_during_kernel(void) { exits_on_thread(SPIN); }
static void exits_on_thread_between_kernels(void) { exits_on_thread(ANSWER); }

static void exits_on_thread_during_build(void) {
  pthread_t thread;
  build_with("endless-cc");
  pthread_create(&thread, NULL, leave_soon, NULL);
  work();
  REQUIRE(!"the build has ended");
}

/* Resources */

static void closes_descriptors(void) {
  for (int fd = 3; fd < 1024; fd++) close(fd);
  int own = open("/dev/null", O_RDONLY);
  succeed(ANSWER, 100);
  usleep(50000);
  work();
  REQUIRE(own == 3);
  REQUIRE(close(own) == 0);
}

static int is_refused(ssize_t result) { return result < 0 && errno == EBADF; }

static void has_closed_streams(void) {
  char text[4096] = {0};
  for (int fd = 0; fd <= STDERR_FILENO; fd++) close(fd);
  work();
  for (int fd = 0; fd <= STDERR_FILENO; fd++) {
    REQUIRE(is_refused(read(fd, text, 1)));
    REQUIRE(is_refused(write(fd, text, sizeof text)));
  }
  work();
}

static void closes_streams_later(void) {
  succeed(PRINT, 1);
  close(STDERR_FILENO);
  work();
  REQUIRE(is_refused(write(STDERR_FILENO, "log", 3)));
}

static void *work_on_thread(void *unused) {
  work();
  return NULL;
}

static void has_small_stacks(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  for (int i = 0; i < 3; i++) {
    REQUIRE(pthread_create(&thread, &attributes, work_on_thread, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
  }
}

static void keeps_limits(void) {
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = 40;
  setrlimit(RLIMIT_NOFILE, &files);
  work();
  getrlimit(RLIMIT_NOFILE, &files);
  REQUIRE(files.rlim_cur == 40);
}

static void exceed_file_size(void) {
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
  be_refused();
}

static void exceed_address_space(void) {
  setrlimit(RLIMIT_AS, &(struct rlimit){512 << 20, 512 << 20});
  be_refused();
}

static void is_told_of_limits(void) {
  require_error(exceed_file_size);
  require_error(exceed_address_space);
}

static void name_no_compiler(void) {
  build_afresh();
  setenv("ZEOFFLOAD_CC", "/no/such/compiler", 1);
  be_refused();
}

static void sets_variables(void) { require_error(name_no_compiler); }

static void has_no_path(void) {
  unsetenv("PATH");
  build_afresh();
  work();
}

/* Opens the library when the C compiler sends its signal, which is while the main thread is in the middle of a load. */
static void *open_library(void *signals) {
  int number;
  sigwait(signals, &number);
  return dlopen(library, RTLD_NOW);
}

static void opens_library_during_load(void) {
  pthread_t thread;
  void *handle;
  char pid[16];
  sigset_t signals;
  snprintf(pid, sizeof pid, "%d", getpid());
  setenv("PROGRAM_PID", pid, 1);
  build_with("announcing-cc");
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  pthread_create(&thread, NULL, open_library, &signals);
  work();
  pthread_join(thread, &handle);
  REQUIRE(handle && *(const char **)dlsym(handle, "error_at_load") == NULL);
}

#define SCENARIO(name) {#name, name}

static const struct {
  const char *name;
  void (*run)(void);
} scenarios[] = {
    SCENARIO(work),
    SCENARIO(leaves_actions_and_mask),
    SCENARIO(keeps_signals_for_sigwait),
    SCENARIO(runs_large_handlers),
    SCENARIO(passes_on_faults),
    SCENARIO(catches_blocked_faults),
    SCENARIO(ignores_sigpipe),
    SCENARIO(ignores_sigchld),
    SCENARIO(sees_no_child),
    SCENARIO(forks_first),
    SCENARIO(forks_later),
    SCENARIO(exits_in_handler_during_kernel),
    SCENARIO(exits_in_handler_between_kernels),
    SCENARIO(exits_on_thread_during_kernel),
    SCENARIO(exits_on_thread_between_kernels),
    SCENARIO(exits_on_thread_during_build),
    SCENARIO(closes_descriptors),
    SCENARIO(has_closed_streams),
    SCENARIO(closes_streams_later),
    SCENARIO(has_small_stacks),
    SCENARIO(keeps_limits),
    SCENARIO(is_told_of_limits),
    SCENARIO(sets_variables),
    SCENARIO(has_no_path),
    SCENARIO(opens_library_during_load),
};

/* With no argument, it lists the scenarios. */
int main(int argc, char **argv) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  library = argc > 2 ? argv[2] : NULL;
  scripts = argc > 3 ? argv[3] : NULL;
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
    if (argc == 1) {
      puts(scenarios[i].name);
    } else if (strcmp(argv[1], scenarios[i].name) == 0) {
      scenarios[i].run();
      return 0;
    }
  }
  return argc != 1;
}
