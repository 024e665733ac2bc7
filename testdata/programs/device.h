// What the C++ test programs share.
#define KERNEL extern "C" __attribute__((device_kernel)) void
#define GLOBAL __attribute__((address_space(1)))
extern "C" int printf(const char *, ...);
unsigned long __spirv_BuiltInGlobalInvocationId(int);
