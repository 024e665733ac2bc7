global int pong = 10;
extern global int ping;

int twice(int n) { return 2 * n; }

kernel void advance(void) { pong += ping; }
