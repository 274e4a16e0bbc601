// Two coroutines switch by jumping to a label inside the switching function, and both call it from
// one place. Only the stack pointer tells their returns apart.
//
// build: gcc -g -O1 -fno-optimize-sibling-calls $SRC -o prog
// calls: worker -> heavy = 100
// calls: worker -> yield = 100
// calls: main -> yield = 100
// inclusive: worker -> heavy = 5000
// inclusive: main -> yield = 1100
// self: yield = 798
// absent: yield'2
#include "case.h"

LEAF(heavy, 50);
void *other_stack, *other_pc;

void switch_stacks(void);
ASM_FUNC(switch_stacks, R"(
    push rbx
    lea rax, [rip + 1f]
    xchg rax, [rip + other_pc]
    xchg rsp, [rip + other_stack]
    jmp rax
1:  pop rbx
    ret
)");

KEEP void yield(void) { switch_stacks(); }

KEEP void worker(void) {
    for (;;) {
        heavy();
        yield();
    }
}

int main(void) {
    other_stack = map_pages(16, PROT_READ | PROT_WRITE) + 16 * PAGE - 8;
    other_pc = worker;
    REPEAT(100)
        yield();
    return 0;
}
