#include "chosen.h"
int late(int x) { return x + 1; }
CHOSEN int late(int x);
int main(void) {
    CHOSEN int nested(int x) { return x + 2; }
    int other(int x) { return x + 3; }
    return late(nested(other(0))) != 6;
}
