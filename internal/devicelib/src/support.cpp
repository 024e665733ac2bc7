// Small things that libstdc++'s inline code refers to.
#include "library.h"

// shared_ptr counts its owners with atomics unless this is set.
extern "C" {
char __libc_single_threaded = 0;
}

namespace std {

class type_info;

// make_shared's control block asks whether a type_info is that of this tag.
struct _Sp_make_shared_tag {
  static bool _S_eq(const type_info &type);
};

bool _Sp_make_shared_tag::_S_eq(const type_info &type) {
  const char *name = ((const char *const *)&type)[1];
  return strcmp(name, "St19_Sp_make_shared_tag") == 0;
}

// Nothing can be thrown, but a class may still derive from this.
class exception {
public:
  virtual ~exception();
  virtual const char *what() const;
};

exception::~exception() {}
const char *exception::what() const { return "std::exception"; }

int uncaught_exceptions() { return 0; }
bool uncaught_exception() { return false; }

} // namespace std
