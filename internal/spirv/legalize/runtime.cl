// What the CPU device supplies from the host, for a device that can't call the host: printf, failing
// a launch, a heap, and the guards of static locals. `make legalize-runtime` rebuilds runtime.spv.
//
// Nothing here takes a lock, because work-items in SIMD lanes can't wait for each other. No function
// may call __zeoffload_note_failure and then go on: the rewrite returns after each call that has failed.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define NOINLINE __attribute__((noinline))
#define LOAD(p) atomic_load_explicit(p, memory_order_acquire, memory_scope_device)
#define STORE(p, value) atomic_store_explicit(p, value, memory_order_release, memory_scope_device)
#define EXCHANGE(p, value) atomic_exchange_explicit(p, value, memory_order_acq_rel, memory_scope_device)
#define REPLACE(p, old, value) \
  atomic_compare_exchange_strong_explicit(p, old, value, memory_order_acq_rel, memory_order_acquire, memory_scope_device)
// A literal is in the constant address space, which the rewrite makes one with the global one.
#define TEXT(literal) ((global const char *)(ulong)(literal))

// The host reads this after a launch. Package report has the same layout.
enum { MESSAGE_SIZE = 1008 };
extern global struct {
  atomic_uint failed;
  atomic_uint used; // bytes of records
  uint capacity;
  uint lost; // a record didn't fit
  char message[MESSAGE_SIZE];
  ulong records[1];
} __zeoffload_report;
#define report __zeoffload_report

// ---- Memory and strings

void *memmove(void *to, const void *from, size_t size) {
  char *out = to;
  const char *in = from;
  if ((ulong)to < (ulong)from) {
    for (size_t i = 0; i < size; i++) out[i] = in[i];
  } else {
    for (size_t i = size; i > 0; i--) out[i - 1] = in[i - 1];
  }
  return to;
}

void *memset(void *to, int value, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = value;
  return to;
}

int memcmp(const uchar *a, const uchar *b, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (a[i] != b[i]) return a[i] - b[i];
  return 0;
}

static size_t bounded_length(const char *text, size_t limit) {
  size_t size = 0;
  while (size < limit && text[size]) size++;
  return size;
}

size_t strlen(const char *text) { return bounded_length(text, -1); }

static void copy(global char *to, const char *from, size_t size) {
  for (size_t i = 0; i < size; i++) to[i] = from[i];
}

// Every work-item of a group calls this, for a work-group variable whose initial value is zero.
void __zeoffload_clear_local(local char *variable, size_t size) {
  size_t items = get_local_size(0) * get_local_size(1) * get_local_size(2);
  for (size_t i = get_local_linear_id(); i < size; i += items) variable[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
}

// ---- Failing a launch

// The load must be atomic. PoCL takes a plain one to give every work-item the same value, and then miscompiles the branch on it.
uint __zeoffload_has_failed(void) { return atomic_load_explicit(&report.failed, memory_order_relaxed, memory_scope_device); }

static size_t add_text(size_t at, const char *text) {
  size_t size = text ? bounded_length(text, MESSAGE_SIZE - 1 - at) : 0;
  copy(report.message + at, text, size);
  report.message[at + size] = 0;
  return at + size;
}

// The message is the three texts joined. If there is a second, the number comes before it. The first failure of a launch wins.
NOINLINE void __zeoffload_note_failure(const char *first, int number, const char *second, const char *third) {
  if (EXCHANGE(&report.failed, 1)) return;
  size_t at = add_text(0, first);
  if (!second) return;
  char digits[16], *start = digits + sizeof digits - 1;
  *start = 0;
  uint rest = number < 0 ? -(uint)number : number;
  do {
    *--start = '0' + rest % 10;
    rest /= 10;
  } while (rest);
  if (number < 0) *--start = '-';
  if (third) *--start = ':'; // it is a line, after a file's name
  add_text(add_text(add_text(at, start), second), third);
}

#define FAIL(literal) __zeoffload_note_failure(TEXT(literal), 0, 0, 0)

void __zeoffload_fail(const char *reason) { __zeoffload_note_failure(reason, 0, 0, 0); }
void __zeoffload_exit(int status) { __zeoffload_note_failure(TEXT("called exit("), status, TEXT(")"), 0); }
void __assert_fail(const char *condition, const char *file, uint line, const char *function) {
  __zeoffload_note_failure(file, line, TEXT(": assertion failed: "), condition);
}
void abort(void) { FAIL("called abort"); }
void __zeoffload_terminate(void) { FAIL("called std::terminate"); }
void __cxa_pure_virtual(void) { FAIL("called a pure virtual function"); }
void __zeoffload_unreachable(void) { FAIL("reached code that was marked unreachable"); }
void __zeoffload_stack_overflow(void) { FAIL("stack overflow: a recursion is too deep for an OpenCL device"); }
void __zeoffload_bad_call(void) {
  FAIL("called a pointer that is not to a function of the call's type, in this module or in one that it imports from");
}

// ---- Output

enum { PRINTF = 0 }; // the other kinds of record are the descriptors 1 and 2
enum { INTEGER, FLOAT, POINTER, STRING };

// An argument of printf, or one lane of it.
typedef struct {
  ulong bits;
  uchar kind, size, lanes, unused;
  uint length; // of a string
} argument;

// Returns room for a record's contents, after its header, or null if the buffer is full.
static global ulong *add_record(uint kind, size_t size) {
  size_t whole = 8 + (size + 7) / 8 * 8;
  uint at = LOAD(&report.used);
  do {
    if (whole > report.capacity - at) {
      report.lost = 1;
      return 0;
    }
  } while (!REPLACE(&report.used, &at, at + (uint)whole));
  global ulong *record = report.records + at / 8;
  record[0] = size << 32 | kind;
  return record + 1;
}

// The record holds the work-item's number and the flag, and then the text.
NOINLINE void __zeoffload_write(int descriptor, const char *text, size_t size, int more) {
  global ulong *record = add_record(descriptor == 2 ? 2 : 1, 8 + size);
  if (!record) return;
  record[0] = get_global_linear_id() << 1 | (more != 0);
  copy((global char *)(record + 1), text, size);
}

// Marks the arguments that %s takes, with their lengths, and returns the sum of those.
// Only the format tells them from the pointers that %p takes, which may be wild.
static size_t find_strings(const char *format, private argument *args, uint count) {
  size_t total = 0;
  uint next = 0;
  bool inside = false, precise = false;
  size_t precision = 0;
  for (; *format && next < count; format++) {
    char c = *format;
    if (!inside) {
      inside = c == '%';
      precise = false;
    } else if (c == '%') {
      inside = false;
    } else if (c == '.') {
      precise = true;
      precision = 0;
    } else if (c == '*') {
      precision = (int)args[next].bits; // a negative one is as good as none
      next += args[next].lanes;
    } else if (c >= '0' && c <= '9') {
      precision = 10 * precision + c - '0';
    } else if (c >= 'A' && c != 'h' && c != 'l' && c != 'v' && c != 'z' && c != 'j' && c != 't') {
      private argument *arg = args + next;
      if (c == 's' && arg->kind == POINTER && arg->bits) {
        arg->kind = STRING;
        arg->length = bounded_length((const char *)arg->bits, precise ? precision : -1);
        total += arg->length;
      }
      next += arg->lanes;
      inside = false;
    }
  }
  return total;
}

// The record holds the number of arguments, the arguments, the text of each that is a string, and the format.
NOINLINE int __zeoffload_printf(const char *format, private argument *args, uint count) {
  size_t strings = find_strings(format, args, count), length = strlen(format);
  global ulong *record = add_record(PRINTF, 8 + count * sizeof *args + strings + length);
  if (!record) return -1;
  record[0] = count;
  global char *text = (global char *)(record + 1 + 2 * count);
  for (uint i = 0; i < count; i++) {
    record[1 + 2 * i] = args[i].bits;
    record[2 + 2 * i] = ((private ulong *)(args + i))[1];
    if (args[i].kind != STRING) continue;
    copy(text, (const char *)args[i].bits, args[i].length);
    text += args[i].length;
  }
  copy(text, format, length);
  return 0;
}

// ---- The heap

// Blocks have sizes that are powers of two, and each size has a list of free ones. The host
// zeroes this structure and sets the size. A position is an offset from it, in units of 16 bytes.
enum { UNIT = 16, CLASSES = 38, LIVE = 0x4c495645, FREED = 0x46524545 };
extern global struct {
  ulong size;
  atomic_ulong used;
  // The position of the first block, under a count of the list's changes. The count
  // makes a stale exchange fail if the same block has become the first again.
  atomic_ulong free[CLASSES];
} __zeoffload_heap;
#define heap __zeoffload_heap

// It lies just before the address that malloc returns.
typedef struct {
  uint next; // of a free block, at its start
  atomic_uint state;
  uint class, position;
} header;

static global header *block_at(uint position) { return (global header *)&heap + position; }
static ulong changed(ulong list, uint first) { return ((list >> 32) + 1) << 32 | first; }

// Returns a block's position, or zero.
static uint take_block(uint class) {
  ulong list = LOAD(&heap.free[class]);
  while ((uint)list) {
    uint first = list;
    if (REPLACE(&heap.free[class], &list, changed(list, *(volatile global uint *)&block_at(first)->next))) return first;
  }
  ulong used = LOAD(&heap.used);
  do {
    if (sizeof heap + used + (1ul << class) > heap.size) return 0;
  } while (!REPLACE(&heap.used, &used, used + (1ul << class)));
  return (sizeof heap + used) / UNIT;
}

NOINLINE static void *allocate(size_t size, size_t alignment) {
  if (alignment < UNIT) alignment = UNIT;
  if (size > heap.size || alignment > heap.size) return 0;
  uint class = 5;
  while (1ul << class < size + alignment) class++;
  uint position = take_block(class);
  if (!position) return 0;
  global char *start = (global char *)(block_at(position) + 1);
  global header *h = (global header *)(start + (-(ulong)start & (alignment - 1))) - 1;
  h->class = class;
  h->position = position;
  STORE(&h->state, LIVE);
  return h + 1;
}

// Returns the header of what may be a block, or null for an address that is outside the heap.
static global header *header_of(void *block) {
  ulong offset = (ulong)(global char *)block - (ulong)&heap;
  return offset > sizeof heap && offset < heap.size && offset % UNIT == 0 ? block_at(offset / UNIT - 1) : 0;
}

void *malloc(size_t size) { return allocate(size, UNIT); }

NOINLINE void free(void *block) {
  if (!block) return;
  global header *h = header_of(block);
  uint state = LIVE;
  if (!h || !REPLACE(&h->state, &state, FREED)) {
    __zeoffload_fail(state == FREED ? TEXT("second free of a heap block") : TEXT("free of an address that malloc did not return"));
    return;
  }
  uint class = h->class, position = h->position;
  ulong list = LOAD(&heap.free[class]);
  do {
    block_at(position)->next = list;
  } while (!REPLACE(&heap.free[class], &list, changed(list, position)));
}

void *__zeoffload_reallocate(void *block, size_t size, size_t alignment) {
  if (!block) return allocate(size, alignment);
  global header *h = header_of(block);
  if (!h || LOAD(&h->state) != LIVE) {
    FAIL("realloc of an address that malloc did not return, or that was freed");
    return 0;
  }
  size_t room = (ulong)block_at(h->position) + (1ul << h->class) - (ulong)(h + 1);
  if (size <= room && (ulong)(h + 1) % alignment == 0) return block;
  void *moved = allocate(size, alignment);
  if (!moved) return 0;
  copy((global char *)moved, block, size < room ? size : room);
  free(block);
  return moved;
}

// It is for new, which would throw, and for a local variable that clang has moved off the stack.
void *__zeoffload_allocate_or_fail(size_t size) {
  void *block = malloc(size);
  if (!block) FAIL("the device's heap is full");
  return block;
}

// ---- C++ and OpenMP

// By the Itanium ABI, a guard's first byte says that the static local is built. The second says that it is being built.
enum { BUILT = 1, BUILDING = 1 << 8 };

// The wait is bounded, as the builder may be a lane of the same SIMD batch, or may have failed in an earlier launch.
NOINLINE int __cxa_guard_acquire(void *guard) {
  global atomic_uint *word = (global atomic_uint *)guard;
  uint state = 0;
  if (REPLACE(word, &state, BUILDING)) return 1;
  for (ulong tries = 0; tries < 1ul << 33; tries++)
    if (LOAD(word) & BUILT || __zeoffload_has_failed()) return 0;
  FAIL("gave up waiting for another work-item to initialise a static local variable");
  return 0;
}

void __cxa_guard_release(void *guard) { STORE((global atomic_uint *)guard, BUILT); }

// It translates the host's address of a function, of which there are none without OpenMP's device runtime.
void *__llvm_omp_indirect_call_lookup(void *function) { return function; }
