// One target region for each reason to choose a shape. Nothing runs them; the tests look at what they become.
extern "C" {
int omp_get_thread_num();

void no_region(int *a) {
#pragma omp target map(a[:1])
  a[0] = 1;
}

void combined_loop(float *a, int n) {
#pragma omp target teams distribute parallel for map(a[:n])
  for (int i = 0; i < n; i++) a[i] *= 2;
}

void loop_without_teams(float *a, int n) {
#pragma omp target parallel for map(a[:n])
  for (int i = 0; i < n; i++) a[i] *= 2;
}

void nested_loops(float *a, int n) {
#pragma omp target teams distribute map(a[:n * n])
  for (int i = 0; i < n; i++) {
    float first = a[i * n];
#pragma omp parallel for
    for (int j = 1; j < n; j++) a[i * n + j] /= first;
  }
}

void tree(int *a, int n) {
#pragma omp target teams map(a[:n])
#pragma omp parallel
  for (int me = omp_get_thread_num(), step = n / 2; step > 0; step /= 2) {
    if (me < step) a[me] += a[me + step];
#pragma omp barrier
  }
}

void barrier_in_divergent_branch(int *a, int n) {
#pragma omp target teams map(a[:n])
#pragma omp parallel
  if (int me = omp_get_thread_num(); a[me] > 0) {
    a[me] = 0;
#pragma omp barrier
  }
}

void barrier_in_divergent_loop(int *a, int n) {
#pragma omp target teams map(a[:n])
#pragma omp parallel
  for (int i = omp_get_thread_num(); i < n; i += 64) {
    a[i] = 0;
#pragma omp barrier
  }
}

void barrier_after_divergent_choice(int *a, int n) {
#pragma omp target teams map(a[:n])
#pragma omp parallel
  {
    int rounds = 1;
    if (omp_get_thread_num() == 0) {
      a[0] = 0;
      rounds = n;
    }
    for (int i = 0; i < rounds; i++) {
#pragma omp barrier
    }
  }
}

void barrier_in_smaller_team(int *a, int n) {
#pragma omp target teams map(a[:n])
#pragma omp parallel num_threads(n)
  {
    a[omp_get_thread_num()] = 0;
#pragma omp barrier
  }
}

void critical_region(int *a) {
#pragma omp target teams map(a[:1])
#pragma omp parallel
#pragma omp critical
  a[0] = 3 * a[0] + 1;
}

void spinning(int *a) {
#pragma omp target teams map(a[:1])
#pragma omp parallel
  while (__atomic_load_n(a, __ATOMIC_RELAXED) != omp_get_thread_num()) {}
}

void lock_free_update(float *a) {
#pragma omp target teams map(a[:1])
#pragma omp parallel
  for (int i = 0; i < omp_get_thread_num(); i++)
#pragma omp atomic
    a[0] *= 3;
}

void task_reduction(int *a, int n) {
#pragma omp target map(a[:1])
  {
    int sum = 0;
#pragma omp taskloop reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += i;
    a[0] = sum;
  }
}
}
