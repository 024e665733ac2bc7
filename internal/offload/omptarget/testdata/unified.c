/* With unified_shared_memory, regions use the host's memory. */
#include "check.h"

#pragma omp requires unified_shared_memory

int global = 1;
#pragma omp declare target(global)

struct node {
  int value;
  struct node *next;
};

int main(void) {
  struct node last = {2, NULL}, first = {3, &last}, *list = &first;
  int sum = 0, near = 1;
  global = 10;
#pragma omp target map(to : sum) map(close, to : near)
  {
    for (struct node *n = list; n; n = n->next) sum += n->value * global;
    global++;
    near++;
  }
  EXPECT(sum, 50);
  EXPECT(global, 11);
  EXPECT(near, 1);
  EXPECT(omp_target_is_accessible(&sum, sizeof sum, DEVICE), 1);
  return finish();
}
