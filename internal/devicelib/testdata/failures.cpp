// What would throw on the host ends the launch with a message. The argument chooses a case.
#include <cstring>
#include <vector>

#pragma omp begin declare target
struct Base {
  virtual ~Base() = default;
};
struct Derived : Base {
  int value = 0;
};

__attribute__((noinline)) bool is_derived(Base *base) {
#if defined(DEVICE_ONLY_CAST) && !defined(__SPIRV__)
  return false;
#else
  return dynamic_cast<Derived *>(base);
#endif
}
#pragma omp end declare target

int main(int argc, char **argv) {
  int result = 0;
  if (!strcmp(argv[1], "index")) {
#pragma omp target map(result)
    result = std::vector<int>(3).at(argc + 5);
  }
  if (!strcmp(argv[1], "reference")) {
#pragma omp target map(result)
    {
      Base base, *volatile hidden = &base;
      result = dynamic_cast<Derived &>(*hidden).value;
    }
  }
  if (!strcmp(argv[1], "mapped")) {
    Derived object;
    char *bytes = (char *)&object;
#pragma omp target map(result, bytes[:sizeof(Derived)])
    result = is_derived((Base *)bytes);
  }
  return result;
}
