// Classes whose vtables are in another file than most of the casts.
#pragma omp begin declare target
struct Shape {
  virtual ~Shape();
  int shape = 1;
};
struct Named {
  virtual ~Named();
  int named = 2;
};
struct Circle : Shape, Named {
  ~Circle() override;
};

// Each of the two files has its own class Local.
Shape *make_other_local();
bool is_other_local(Shape *);

// OpenCL C has a built-in of this name.
int step(int, int);
#pragma omp end declare target
