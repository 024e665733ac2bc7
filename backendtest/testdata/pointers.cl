// A kernel that calls whichever function the host gives it.
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

int thrice(int n) { return 3 * n; }

int negate(int n) { return -n; }

__attribute__((work_group_size_hint(8, 1, 1))) kernel void apply(global int *data, ulong function) {
  *data = ((int (*)(int))function)(*data);
}
