// A library whose function has barriers, and uses work-item built-ins and a table of its own.
static constant int weights[4] = {1, 10, 100, 1000};

int weighted_sum(local int *scratch, int value) {
  size_t i = get_local_id(0);
  scratch[i] = value * weights[i % 4];
  for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < step) scratch[i] += scratch[i + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return scratch[0];
}
