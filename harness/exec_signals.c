/* Go's os/signal doesn't say who sent a signal, and can't give one its default action. */
#include "exec_signals.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <unistd.h>

static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGWINCH};
enum { COUNT = sizeof passed / sizeof *passed };

static struct sigaction previous[COUNT];
static int relay;

static void on_signal(int number, siginfo_t *info, void *context) {
  (void)context;
  /* A terminal sends these to its whole foreground group, so the program has had its own. */
  if (info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGWINCH)) return;
  int saved = errno;
  unsigned char byte = number;
  ssize_t written = write(relay, &byte, 1); /* if the pipe is full, enough are on their way */
  (void)written;
  errno = saved;
}

void zeo_exec_catch_signals(int fd) {
  relay = fd;
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int i = 0; i < COUNT; i++) {
    sigaction(passed[i], NULL, &previous[i]);
    /* The program inherits one that is ignored, as under nohup. */
    if (previous[i].sa_handler != SIG_IGN) sigaction(passed[i], &action, NULL);
  }
}

void zeo_exec_release_signals(void) {
  for (int i = 0; i < COUNT; i++) sigaction(passed[i], &previous[i], NULL);
}

void zeo_exec_die_by(int number) {
  prctl(PR_SET_DUMPABLE, 0); /* our core would replace the program's */
  signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, NULL);
  raise(number);
}
