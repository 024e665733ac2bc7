// A library with a constructor and a destructor, which objects.cpp imports from.
#pragma omp begin declare target
extern "C" int printf(const char *, ...);

int ledger[8];
static volatile int length;

void record(int event) { ledger[length++ & 7] = event; }

__attribute__((constructor)) void open_ledger() { record(1); }
__attribute__((destructor)) void close_ledger() { printf("%d events\n", length); }
#pragma omp end declare target
