kernel void empty(void) {}

kernel void set(global int *out, int value) { *out = value; }
