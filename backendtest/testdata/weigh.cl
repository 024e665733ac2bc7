// The host supplies this function.
double weigh(char sign, float weight, global const long *value);

kernel void call(global int *out, global const long *value) { *out = weigh(-1, 2.5f, value); }
