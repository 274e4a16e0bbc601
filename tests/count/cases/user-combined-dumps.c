// A harness starts, stops and dumps once per benchmark, into one file. Each part has
// its own cost only, and the empty last part is written too.
//
// requires: <valgrind/callgrind.h>
// build: gcc -g -O1 $SRC -o prog
// options: --instr-atstart=no --combine-dumps=yes --toggle-collect=step
// parts: 3
// dump: Client Request: one = 1000
// dump: Client Request: three = 3000
// total: 4000
// calls: main* -> step = 4
#include "case.h"
#include <valgrind/callgrind.h>

LEAF(step, 1000);

int main(void) {
    CALLGRIND_START_INSTRUMENTATION;
    step();
    CALLGRIND_STOP_INSTRUMENTATION;
    CALLGRIND_DUMP_STATS_AT("one");
    step();
    CALLGRIND_START_INSTRUMENTATION;
    REPEAT(3)
        step();
    CALLGRIND_STOP_INSTRUMENTATION;
    CALLGRIND_DUMP_STATS_AT("three");
    return 0;
}
