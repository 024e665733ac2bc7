// A HIP kernel that builds without HIP's headers. The host's launch stub needs these two declarations.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

extern "C" __attribute__((global)) void twice(int *value) { *value *= 2; }
