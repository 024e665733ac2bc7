// errno, and the messages for the values that device code can meet.
#include "library.h"

enum { EDOM = 33 };

// Work-items whose numbers differ by a multiple of this share an errno.
constexpr u32 threads = 1024;
static int errors[threads];

extern "C" {

int *__errno_location() { return &errors[__zeoffload_thread() % threads]; }

char *strerror(int number) {
  const char *message = "Unknown error";
  if (number == 0) message = "Success";
  if (number == EBADF) message = "Bad file descriptor";
  if (number == ENOMEM) message = "Cannot allocate memory";
  if (number == EINVAL) message = "Invalid argument";
  if (number == EDOM) message = "Numerical argument out of domain";
  if (number == ERANGE) message = "Numerical result out of range";
  if (number == EOVERFLOW) message = "Value too large for defined data type";
  if (number == EILSEQ) message = "Invalid or incomplete multibyte or wide character";
  return (char *)message;
}
}
