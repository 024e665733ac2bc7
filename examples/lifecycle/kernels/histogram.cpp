// A device-side C++ object. Its constructor builds a table, a kernel uses it,
// and its destructor reports what the kernel did.
#pragma omp begin declare target
extern "C" int printf(const char *, ...);
unsigned long __spirv_BuiltInGlobalInvocationId(int);

volatile int bucket_width = 25; // volatile, or the compiler would run the constructor itself

struct Histogram {
  int limit[4], count[4];

  Histogram() {
    for (int i = 0; i < 4; i++) {
      limit[i] = (i + 1) * bucket_width;
      count[i] = 0;
    }
    printf("constructor: buckets end at %d, %d, %d and %d\n", limit[0], limit[1], limit[2], limit[3]);
  }
  ~Histogram() { printf("destructor: the buckets hold %d, %d, %d and %d\n", count[0], count[1], count[2], count[3]); }

  int add(int value) {
    int bucket = 0;
    while (bucket < 3 && value >= limit[bucket]) bucket++;
    __atomic_fetch_add(&count[bucket], 1, __ATOMIC_RELAXED);
    return bucket;
  }
};

Histogram histogram;

// Replaces each value with the number of its bucket.
extern "C" __attribute__((device_kernel)) void classify(__attribute__((address_space(1))) int *values) {
  unsigned long i = __spirv_BuiltInGlobalInvocationId(0);
  values[i] = histogram.add(values[i]);
}
#pragma omp end declare target
