#include "chosen.h"
CHOSEN int declared(int x);
CHOSEN int defined(int x) { return x + 1; }
int declared(int x) { return x + 2; }
CHOSEN static inline int tiny(int x) { return x + 3; }
int plain(int x) { return x + 4; }
int main(void) { return defined(declared(tiny(plain(0)))) != 10; }
