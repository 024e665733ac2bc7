/* Saves and restores a thread's floating-point mode and exception flags. <fenv.h> could do this, but its
 * functions save and load the whole x87 state, which takes as long as a short launch. */
#ifndef ZECPU_FPMODE_H
#define ZECPU_FPMODE_H

#include <stdint.h>

#if defined(__x86_64__)

/* The x87 unit's state matters too, as libm and libgcc use that unit to round and to raise exceptions. */
typedef struct {
  uint32_t mxcsr, x87_control, x87_flags;
} zecpu_fpmode;

enum { ZECPU_MXCSR_DEFAULT = 0x1f80, ZECPU_MXCSR_FLAGS = 0x3f, ZECPU_X87_DEFAULT = 0x37f, ZECPU_X87_FLAGS = 0xff };

/* Leaves out the x87 unit's flags, which are slow to read. */
static inline zecpu_fpmode zecpu_get_controls(void) {
  uint32_t mxcsr;
  uint16_t control;
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(mxcsr), "=m"(control) : : "memory");
  return (zecpu_fpmode){mxcsr, control, 0};
}

static inline zecpu_fpmode zecpu_get_fpmode(void) {
  zecpu_fpmode mode = zecpu_get_controls();
  uint16_t status;
  __asm__ volatile("fnstsw %0" : "=a"(status) : : "memory");
  mode.x87_flags = status & ZECPU_X87_FLAGS;
  return mode;
}

static inline void zecpu_set_mxcsr(uint32_t value) { __asm__ volatile("ldmxcsr %0" : : "m"(value) : "memory"); }

/* Writing a control register is slow, so this skips any that already has the right value. */
static inline void zecpu_change_fpmode(zecpu_fpmode from, zecpu_fpmode to) {
  if (from.mxcsr != to.mxcsr) zecpu_set_mxcsr(to.mxcsr);
  if (from.x87_control == to.x87_control && from.x87_flags == to.x87_flags) return;
  struct {
    uint32_t control, status, rest[5];
  } x87;
  __asm__ volatile("fnstenv %0" : "=m"(x87));
  x87.control = to.x87_control;
  x87.status = (x87.status & ~ZECPU_X87_FLAGS) | to.x87_flags;
  __asm__ volatile("fldenv %0" : : "m"(x87) : "memory");
}

/* Returns the default mode with the same exception flags. The flags can stay, as they affect no result. */
static inline zecpu_fpmode zecpu_default_fpmode(zecpu_fpmode mode) {
  mode.mxcsr = ZECPU_MXCSR_DEFAULT | (mode.mxcsr & ZECPU_MXCSR_FLAGS);
  mode.x87_control = ZECPU_X87_DEFAULT;
  mode.x87_flags &= ZECPU_MXCSR_FLAGS; /* clears the bit for a pending trap */
  return mode;
}

#elif defined(__aarch64__)

typedef struct {
  uint64_t control, flags;
} zecpu_fpmode;

static inline zecpu_fpmode zecpu_get_fpmode(void) {
  zecpu_fpmode mode;
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(mode.control), "=r"(mode.flags) : : "memory");
  return mode;
}

static inline void zecpu_change_fpmode(zecpu_fpmode from, zecpu_fpmode to) {
  if (from.control != to.control) __asm__ volatile("msr fpcr, %0" : : "r"(to.control) : "memory");
  if (from.flags != to.flags) __asm__ volatile("msr fpsr, %0" : : "r"(to.flags) : "memory");
}

static inline zecpu_fpmode zecpu_default_fpmode(zecpu_fpmode mode) {
  mode.control = 0;
  return mode;
}

#else
#error "the CPU device runs on x86-64 and AArch64"
#endif

/* Sets IEEE 754's default mode: round to nearest, keep subnormals, trap on
 * nothing. Returns the state to restore. */
static inline zecpu_fpmode zecpu_enter_default_fpmode(void) {
  zecpu_fpmode host = zecpu_get_fpmode();
  zecpu_change_fpmode(host, zecpu_default_fpmode(host));
  return host;
}

static inline void zecpu_restore_fpmode(zecpu_fpmode host) { zecpu_change_fpmode(zecpu_get_fpmode(), host); }

/* The same pair of functions, for use around a call into Go. Go code raises no x87 flag, so if the x87 unit
 * is in its default mode, these functions don't touch it. */
static inline zecpu_fpmode zecpu_enter_go_fpmode(void) {
#if defined(__x86_64__)
  zecpu_fpmode host = zecpu_get_controls();
  if (host.x87_control == ZECPU_X87_DEFAULT) {
    zecpu_change_fpmode(host, zecpu_default_fpmode(host));
    return host;
  }
#endif
  return zecpu_enter_default_fpmode();
}

static inline void zecpu_leave_go_fpmode(zecpu_fpmode host) {
#if defined(__x86_64__)
  if (host.x87_control == ZECPU_X87_DEFAULT) {
    zecpu_set_mxcsr(host.mxcsr);
    return;
  }
#endif
  zecpu_restore_fpmode(host);
}

#endif
