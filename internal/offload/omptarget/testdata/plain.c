/* Like an interpreter that loads an extension, it knows nothing of OpenMP. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (!library) return puts(dlerror());
    printf("%d\n", *(int *)dlsym(library, "early"));
    dlclose(library);
  }
  return 0;
}
