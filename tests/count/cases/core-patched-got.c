// A hooking library makes the bound, read-only GOT writable, and redirects a call that is hot.
//
// build: gcc -g -O1 -fno-plt -Wl,-z,now,-z,relro $SRC -o prog
// calls: ask -> getppid = 100
// calls: ask -> hook = 50
#include "case.h"

KEEP int hook(void) { return -1; }
KEEP int ask(void) { return getppid(); }

void **table_entry(void);
ASM_FUNC(table_entry, "lea rax, [rip + getppid@GOTPCREL]\nret");

int main(void) {
    REPEAT(100)
        CHECK(ask() != -1);
    void *page = (void *)((uintptr_t)table_entry() & -PAGE);
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
    *table_entry() = hook;
    CHECK(mprotect(page, PAGE, PROT_READ) == 0);
    REPEAT(50)
        CHECK(ask() == -1);
    return 0;
}
