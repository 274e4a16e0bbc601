// The requests that a benchmark harness makes: start, zero, dump with a label,
// toggle, stop. Each dump is a file of its own.
//
// requires: <valgrind/callgrind.h>
// build: gcc -g -O1 $SRC -o prog
// options: --instr-atstart=no
// files: 3
// self: not_started = 0
// self: zeroed = 0
// self: toggled_off = 0
// self: stopped = 0
// self: first = 1000
// self: second = 20000
// dump: Client Request: one >= 1000
// dump: Client Request: two >= 20000
#include "case.h"
#include <valgrind/callgrind.h>

LEAF(not_started, 3);
LEAF(zeroed, 3);
LEAF(toggled_off, 3);
LEAF(stopped, 3);
LEAF(first, 100);
LEAF(second, 100);

int main(void) {
    not_started();
    CALLGRIND_START_INSTRUMENTATION;
    zeroed();
    CALLGRIND_ZERO_STATS;
    REPEAT(10)
        first();
    CALLGRIND_DUMP_STATS_AT("one");

    CALLGRIND_TOGGLE_COLLECT;
    toggled_off();
    CALLGRIND_TOGGLE_COLLECT;
    REPEAT(200)
        second();
    CALLGRIND_DUMP_STATS_AT("two");

    CALLGRIND_STOP_INSTRUMENTATION;
    stopped();
    return 0;
}
