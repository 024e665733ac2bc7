#pragma omp begin declare target
extern int *volatile nowhere;
extern bool bad_destructor;
void in_other_file(int *p);
#pragma omp end declare target
