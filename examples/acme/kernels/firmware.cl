// Acme's device library, over a function that its build of zeoffload supplies.
int acme_sensor(int channel);

int acme_celsius(int channel) { return acme_sensor(channel) - 273; }
