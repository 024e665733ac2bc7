// A customer's kernel, which imports from Acme's library.
int acme_celsius(int channel);

kernel void survey(global int *out) { out[get_global_id(0)] = acme_celsius(get_global_id(0)); }
