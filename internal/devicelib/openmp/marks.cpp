// The marks of runtime.h. They have a file of their own, so that the optimiser can't see what they return.
#include "runtime.h"

extern "C" {
NOINLINE u64 __zeoffload_mark_region(u64 may_have_threads, u64) { return may_have_threads; }
NOINLINE u64 __zeoffload_mark_loop(u64 first, u64) { return first; }
NOINLINE u64 __zeoffload_mark_chunk_start(u64 first, u64) { return first; }
NOINLINE u64 __zeoffload_mark_chunk_end(u64 last, u64) { return last; }
}
