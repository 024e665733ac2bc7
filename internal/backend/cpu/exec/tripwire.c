#define _GNU_SOURCE
#include "tripwire.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static zecpu_tripwire *wires;
static uint32_t wire_count;
static uint64_t changes; /* how often pages have been protected or freed of that */

/* A signal handler takes this lock, so it can't be a mutex. */
static char busy;

static void lock(void) {
  while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE)) sched_yield();
}

static void unlock(void) { __atomic_clear(&busy, __ATOMIC_RELEASE); }

/* A failure is ignored. It means that the pages are gone, or that they have no wire and an access goes unnoticed. */
static void protect(const zecpu_tripwire *w, int protection) {
  mprotect((void *)w->start, w->size, protection);
  __atomic_add_fetch(&changes, 1, __ATOMIC_SEQ_CST);
}

void zecpu_arm(zecpu_tripwire *array, uint32_t count) {
  lock();
  __atomic_add_fetch(&changes, 1, __ATOMIC_SEQ_CST); /* before the first page can fault */
  wires = array;
  wire_count = count;
  for (uint32_t i = 0; i < count; i++) protect(&wires[i], wires[i].protection);
  unlock();
}

void zecpu_disarm(void) {
  lock();
  for (uint32_t i = 0; i < wire_count; i++) protect(&wires[i], PROT_READ | PROT_WRITE);
  wire_count = 0;
  unlock();
}

/* Leaves out the parts that are all zeros, so that untouched pages take no memory. Returns whether it succeeded. */
static int write_sparse(const char *pages, uint64_t size, int fd) {
  enum { PART = 64 << 10 };
  for (uint64_t done = 0; done < size;) {
    const char *part = pages + done;
    ssize_t length = size - done < PART ? size - done : PART;
    int is_zero = part[0] == 0 && memcmp(part, part + 1, length - 1) == 0;
    if (!is_zero) length = TEMP_FAILURE_RETRY(pwrite(fd, part, length, done));
    if (length < 0) return 0;
    done += length;
  }
  return 1;
}

int zecpu_move_to_file(char *pages, uint64_t size, int fd) {
  enum { READ_WRITE = PROT_READ | PROT_WRITE };
  if (ftruncate(fd, size) != 0) return errno;
  lock();
  __atomic_add_fetch(&changes, 1, __ATOMIC_SEQ_CST); /* before the first page can fault */
  int moved = mprotect(pages, size, PROT_READ) == 0 && write_sparse(pages, size, fd) &&
              mmap(pages, size, READ_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED;
  int error = moved ? 0 : errno;
  if (!moved) mprotect(pages, size, READ_WRITE);
  __atomic_add_fetch(&changes, 1, __ATOMIC_SEQ_CST);
  unlock();
  return error;
}

int zecpu_trip(uintptr_t address, uintptr_t pc) {
  static __thread uint64_t changes_seen __attribute__((tls_model("initial-exec")));
  if (!__atomic_load_n(&changes, __ATOMIC_SEQ_CST)) return 0;
  int saved_errno = errno;
  lock();
  /* Of two wires on one page, the later has set its protection. */
  for (uint32_t i = wire_count; i-- > 0;) {
    zecpu_tripwire *w = &wires[i];
    if (address - w->start >= w->size || w->address) continue;
    w->address = address;
    w->pc = pc;
    protect(w, PROT_READ | PROT_WRITE);
    break;
  }
  /* Another thread may have removed the wire since the fault. So a fault is real only if it recurs with no change. */
  int again = changes_seen != changes;
  changes_seen = changes;
  unlock();
  errno = saved_errno;
  return again;
}

void zecpu_locate(uintptr_t pc, char *text, uint64_t size) {
  Dl_info info;
  struct link_map *file;
  *text = 0;
  if (dladdr1((void *)pc, &info, (void **)&file, RTLD_DL_LINKMAP)) snprintf(text, size, "%s+%#lx", info.dli_fname, pc - file->l_addr);
}
