// Accesses that a C compiler likes to fold into other lines, move or merge. Each
// goes through a pointer of its own, which is good unless its offset makes it bad.
#define ID get_global_id(0)
#define AT(n) (data + offsets[n])

int fetch(global int *p) {
  return p[ID]; // in 8
}

int combine(int a, int b) {
  return a * 3 + b;
}

kernel void merged(global int *out, global int *data, global long *offsets, int zero) {
  int a = AT(0)[ID]; // in 0
  int b = AT(1)[ID]; // in 1
  int sum = a + b;
  int c = *AT(2); // in 2
  if (c < zero - 5)
    sum = sum * sum + 1;
  int index = AT(3)[ID] & 7; // in 3
  sum ^= AT(4)[index]; // in 4
  for (int i = 0; i < 40 + zero; i++) {
    int d = AT(5)[i]; // in 5
    sum += d;
    AT(6)[i] += sum; // in 6
  }
  float e = ((global float *)AT(7))[ID]; // in 7
  sum += (int)(e * sum);
  sum -= fetch(AT(8));
  int f = AT(9)[ID]; // in 9
  sum = combine(sum, f);
  if (ID % 2) {
    out[ID] = sum / (zero + 3);
    *(volatile global int *)AT(10) = sum; // in 10
  } else {
    out[ID] = sum % (zero + 5);
    *(volatile global int *)AT(11) = sum; // in 11
  }
}
