// A program that imports from reduce.cl.
int weighted_sum(local int *scratch, int value);

kernel void sums(global int *values, local int *scratch) {
  values[get_global_id(0)] = weighted_sum(scratch, values[get_global_id(0)]);
}
