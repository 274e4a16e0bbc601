// A gather into a borrowed register faults halfway, and must keep the elements that it has.
//
// build: gcc -g -O1 $SRC -o prog
// requires: cpu:avx2
// self: gather = 7
#include "case.h"

static unsigned char *pages;

void gather(void *base, const int *indexes, int *out);
ASM_FUNC(gather, R"(
    vmovdqu ymm1, [rsi]
    vpcmpeqd ymm2, ymm2, ymm2
    vpxor ymm15, ymm15, ymm15
    vpgatherdd ymm15, [rdi + ymm1 * 4], ymm2
    vmovdqu [rdx], ymm15
    vzeroupper
    ret
)");

KEEP void on_fault(int number, siginfo_t *info, void *context) {
    CHECK(mprotect(pages + PAGE, PAGE, PROT_READ) == 0);
}

int main(void) {
    int indexes[8] = {1, 2, 3, 4, 5, 1500, 7, 8}, out[8];
    pages = map_pages(2, PROT_READ | PROT_WRITE);
    for (int i = 0; i < 2048; i++)
        ((int *)pages)[i] = i;
    CHECK(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    handle(SIGSEGV, on_fault, 0);
    gather(pages, indexes, out);
    return memcmp(out, indexes, sizeof out) != 0;
}
