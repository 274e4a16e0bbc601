#include "chosen.h"
static volatile int total;
CHOSEN void add(void) { total++; }
int main(void) {
#pragma omp parallel num_threads(1)
    add();
    return total != 1;
}
