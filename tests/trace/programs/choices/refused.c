#include "chosen.h"
CHOSEN __attribute__((no_instrument_function)) void both(void) {}
__attribute__((no_instrument_function)) void apart(void);
CHOSEN void apart(void) {}
CHOSEN int main(void) { both(); apart(); }
