// Both sources use this, and Go must get it once.
typedef struct {
  char tag;
  double weight;
  short tail;
} padded;
