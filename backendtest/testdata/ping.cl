// With pong.cl, two modules that import from each other.
global int ping = 1;
extern global int pong;
int twice(int n);

kernel void advance(void) { ping += twice(pong); }
