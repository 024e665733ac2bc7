/* A program that knows nothing of OpenMP and opens a library that offloads, as an interpreter opens an extension. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (!library) {
      puts(dlerror());
      return 1;
    }
    printf("%d\n", *(int *)dlsym(library, "early"));
    dlclose(library);
  }
  return 0;
}
