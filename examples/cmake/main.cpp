#include "survey.h"

#pragma omp begin declare target
Part program("main");
#pragma omp end declare target

int main() { report(2, 3); }
