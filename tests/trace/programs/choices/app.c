#include "inc/bump.h"
int disk_open(int), disk_quiet(int);
int read_input(int x) { return x + 4; }
int thread_main(int x) { return x + 5; }
static int step1(int x) { return x + 6; }
static int step22(int x) { return x + 7; }
int main(void) {
    return bump(disk_open(disk_quiet(read_input(thread_main(step1(step22(0))))))) != 28;
}
