#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "shared.h"

enum mode { MODE_OFF = -1, MODE_FAST, slow_and_sure = 7 };

struct node {
  global struct node *next;
  global struct leaf *leaf;
  int value;
};
struct leaf { uint block_id; };

typedef struct {
  uchar n, N;
  float3 position;
  padded parts[2];
  struct { ushort low, high; } range;
  long grid[2][3];
  enum mode mode;
  atomic_int hits;
  half small;
} Everything;

struct __attribute__((aligned(32))) wide {
  int x;
  bool is_set;
};

constant short primes[2][2] = {{2, 3}, {5, 7}};
constant ulong big = 1ul << 63;
global padded last = {-1, 0.5, -2};
global int sparse[100] = {1};

// Reads every member of a structure that is passed by value.
kernel void read_all(global long *out, Everything e) {
  long values[] = {e.n, e.N, e.position.z, e.parts[1].tag, e.parts[1].weight, e.parts[1].tail, e.range.high,
                   e.grid[1][2], e.mode, e.small};
  for (int i = 0; i < 10; i++) out[i] = values[i];
}

// Writes through pointers, so that the stride of each structure matters.
kernel void write_all(global Everything *e, global struct wide *w, global float3 *v) {
  size_t i = get_global_id(0);
  e[i].N = 200 + i;
  e[i].parts[1] = last;
  e[i].grid[1][2] = -5;
  atomic_store(&e[i].hits, 9);
  w[i] = (struct wide){i + 1, true};
  v[i] = (float3)(i, 2, 3);
}

// Its parameters have names that Go, or the generated method, needs for itself.
kernel void scalars(global long *queue, char type, uchar len, uint grid, half h, float2 n, int4 N, enum mode range) {
  long values[] = {type, len, grid, h, n.y, N.w, range};
  for (int i = 0; i < 7; i++) queue[i] = values[i];
}

kernel void reverse(global int *values, local int *scratch) {
  size_t i = get_local_id(0);
  scratch[i] = values[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[i] = scratch[get_local_size(0) - 1 - i];
}

kernel void sum_list(global void *out, constant struct node *first) {
  int sum = first->value;
  for (global struct node *n = first->next; n; n = n->next) sum += n->value;
  *(global int *)out = sum;
}

// The bytes of words[0] after the first are padding in the member that clang lays the union out by.
typedef union {
  struct { char tag; double weight; };
  uint words[4];
  union { global int *address; half small; };
} Overlay;

struct token {
  char kind;
  union { int whole; float real; };
  union { short pair[2]; } named;
};

__attribute__((reqd_work_group_size(1, 1, 1))) kernel void unions(global struct token *tokens, Overlay in, global Overlay *out) {
  tokens[1].real = tokens[0].whole + in.weight;
  tokens[1].named.pair[1] = in.words[0] >> 16;
  out[1] = in;
}

kernel void nothing(void) {}

kernel void magnify(read_only image1d_t from, sampler_t how, write_only image1d_t to) {
  int x = get_global_id(0);
  write_imagef(to, x, read_imagef(from, how, (x + 0.5f) / get_image_width(to)));
}
