// A string instruction faults halfway, and goes on once the handler has mended the page. It costs
// what it would have cost undisturbed.
//
// build: gcc -g -O1 $SRC -o prog
// self: fill = 8196
// inclusive: main -> fill = 8196
#include "case.h"

static unsigned char *pages;

void fill(void *start);
ASM_FUNC(fill, "mov ecx, 8192\nmov al, 1\nrep stosb\nret");

KEEP void on_fault(int number, siginfo_t *info, void *context) {
    CHECK(SAVED(context, RCX) >= PAGE && SAVED(context, RCX) + SAVED(context, RDI) == (greg_t)pages + 2 * PAGE);
    CHECK(mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
}

int main(void) {
    pages = map_pages(2, PROT_READ | PROT_WRITE);
    CHECK(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    handle(SIGSEGV, on_fault, 0);
    fill(pages);
    return pages[2 * PAGE - 1] != 1;
}
