/* The supervisor is a process between the host program and the tool. It is cloned with no exit signal, which
 * hides it from the program's wait and SIGCHLD handler. An exec would reset that, so the supervisor never
 * calls exec, and spawns the tool as its own child. If the program is killed, the supervisor lives just long
 * enough to kill the tool and clean up.
 *
 * It shares the program's memory, like the child of a vfork. So it must take no lock and never call malloc,
 * as the program may have died while holding the lock. */
#define _GNU_SOURCE
#include "supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  char **args, **environment, **inputs;
  const char *folder, *output;
  const int *descriptors;
  pid_t program;
  zecpu_outcome *outcome;
} job;

/* The supervisor's own descriptors, which follow the tool's three standard ones. */
enum { OUTPUT_FD = 3, PROGRAM_STDERR_FD, FIRST_UNUSED_FD };

static zecpu_outcome failure(const char *step) { return (zecpu_outcome){step, errno, 0}; }

/* Copies the rest of one file to another, and tells whether that succeeded. Either descriptor may be -1,
 * from a failed open. */
static int copy(int from, int to) {
  ssize_t count = from < 0 || to < 0 ? -1 : 1;
  while (count > 0) count = sendfile(to, from, NULL, 1 << 30);
  return count == 0;
}

static void remove_tree(int parent, const char *name) {
  if (unlinkat(parent, name, 0) == 0) return;
  int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (folder < 0) return;
  _Alignas(struct dirent64) char entries[1024];
  for (;;) {
    long size = syscall(SYS_getdents64, folder, entries, sizeof entries);
    if (size <= 0) break;
    for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
      const char *entry = ((struct dirent64 *)at)->d_name;
      if (strcmp(entry, ".") != 0 && strcmp(entry, "..") != 0) remove_tree(folder, entry);
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

/* Before Linux 5.9 there is no close_range, and the descriptors stay open. */
static void close_unused_descriptors(void) { syscall(SYS_close_range, FIRST_UNUSED_FD, ~0u, 0); }

/* Sets up the tool's descriptors, and closes those inherited from the program, so that the other end of a
 * pipe or socket doesn't wait for us. The program's standard error stays open: a reader that reaches its end
 * then knows that the folder has been removed. */
static int arrange_descriptors(const int *given) {
  const int sources[FIRST_UNUSED_FD] = {given[ZECPU_STDIN], given[ZECPU_LOG], given[ZECPU_LOG], given[ZECPU_OUTPUT], STDERR_FILENO};
  int copies[FIRST_UNUSED_FD];
  for (int fd = 0; fd < FIRST_UNUSED_FD; fd++) {
    copies[fd] = fcntl(sources[fd], F_DUPFD_CLOEXEC, FIRST_UNUSED_FD);
    if (copies[fd] < 0 && fd != PROGRAM_STDERR_FD) return 0;
  }
  for (int fd = 0; fd < FIRST_UNUSED_FD; fd++) {
    int result = dup3(copies[fd], fd, fd > STDERR_FILENO ? O_CLOEXEC : 0);
    if (result < 0 && fd != PROGRAM_STDERR_FD) return 0;
  }
  close_unused_descriptors();
  return 1;
}

/* Starts the tool with default signal actions, in its own process group, so that everything it starts can be
 * killed together. */
static int spawn(const job *j, pid_t *tool) {
  posix_spawnattr_t attributes;
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  errno = posix_spawn(tool, j->args[0], NULL, &attributes, j->args, j->environment);
  return errno == 0;
}

/* Waits until the tool ends or the program dies. Then kills the tool's whole group, and returns the tool's
 * status. */
static int await(const job *j, pid_t tool) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  while (getppid() == j->program) {
    siginfo_t ended = {0};
    int result = waitid(P_PID, tool, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (result != 0 || ended.si_pid) break;
    sigwaitinfo(&child, NULL);
  }
  int status = 0;
  kill(-tool, SIGKILL);
  waitpid(tool, &status, 0);
  while (waitpid(-tool, NULL, 0) > 0) continue; /* reap its orphans, which become our children */
  return status;
}

static zecpu_outcome run_in_folder(const job *j) {
  for (int i = 0; j->inputs[i]; i++) {
    int file = open(j->inputs[i], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (!copy(j->descriptors[ZECPU_FIRST_INPUT + i], file)) return failure("write its input");
    close(file);
  }
  pid_t tool;
  if (!arrange_descriptors(j->descriptors)) return failure("start it");
  if (!spawn(j, &tool)) return failure("start it");
  int status = await(j, tool);
  if (status == 0 && *j->output) {
    int file = open(j->output, O_RDONLY);
    if (!copy(file, OUTPUT_FD)) return failure("read its output");
  }
  return (zecpu_outcome){.status = status};
}

/* The supervisor's main function. It runs with every signal blocked. */
static int supervise(void *argument) {
  const job *j = argument;
  setpgid(0, 0); /* so that a signal to the program's process group doesn't kill us before we clean up */
  umask(077);
  signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGCHLD);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (mkdir(j->folder, 0700) == 0) {
    *j->outcome = run_in_folder(j);
    close_unused_descriptors(); /* the run may have failed because no descriptor was free */
    remove_tree(AT_FDCWD, j->folder);
  } else {
    *j->outcome = failure("make a folder for it in TMPDIR");
  }
  return syscall(SYS_exit_group, 0); /* returning would end only the thread, and qemu takes a lock for that */
}

/* The C library's alias of clone. ThreadSanitizer intercepts the usual name, and would think that we had
 * forked. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

/* Starts the supervisor, and waits for it. */
static void supervise_in_child(job *j) {
  enum { STACK = 256 << 10 };
  char *stack = mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) {
    *j->outcome = failure("start it");
    return;
  }
  sigset_t all, mask;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  pid_t supervisor = __clone(supervise, stack + STACK, CLONE_VM | CLONE_VFORK, j);
  if (supervisor < 0 && errno == EINVAL) { /* qemu requires an exit signal */
    supervisor = __clone(supervise, stack + STACK, CLONE_VM | CLONE_VFORK | SIGCHLD, j);
  }
  if (supervisor < 0) *j->outcome = failure("start it");
  while (supervisor > 0) {
    pid_t ended = waitpid(supervisor, NULL, __WALL);
    if (ended >= 0 || errno != EINTR) break;
  }
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  munmap(stack, STACK);
}

zecpu_outcome zecpu_supervise(char **args, char **environment, char **inputs, const char *folder, const char *output, const int *descriptors) {
  /* The outcome is in a shared mapping, because valgrind and qemu turn the clone into a fork. */
  zecpu_outcome *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return failure("start it");
  *shared = (zecpu_outcome){.failed_step = "its supervisor was killed"};
  supervise_in_child(&(job){args, environment, inputs, folder, output, descriptors, getpid(), shared});
  zecpu_outcome outcome = *shared;
  munmap(shared, sizeof *shared);
  return outcome;
}
