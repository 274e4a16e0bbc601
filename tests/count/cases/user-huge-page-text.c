// Code that is replaced with a copy in anonymous memory keeps its name, as with BOLT's -hugify
// (mmap) and Node's --use-largepages (mremap).
//
// build: gcc -g -O1 -fno-toplevel-reorder $SRC -o prog
// self: copied = 30
// self: moved = 50
// calls: main -> copied = 10
// object: moved in prog
#include "case.h"

asm(".text; .balign 4096");
LEAF(copied, 3);
asm(".text; .balign 4096");
LEAF(moved, 5);
asm(".text; .balign 4096");

int main(void) {
    unsigned char *spare = map_pages(1, PROT_READ | PROT_WRITE);
    memcpy(spare, copied, 4096);
    CHECK(mmap(copied, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == copied);
    memcpy(copied, spare, 4096);
    CHECK(mprotect(copied, 4096, PROT_READ | PROT_EXEC) == 0);

    memcpy(spare, moved, 4096);
    CHECK(mprotect(spare, 4096, PROT_READ | PROT_EXEC) == 0);
    CHECK(mremap(spare, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, moved) == moved);
    REPEAT(10) {
        copied();
        moved();
    }
    return 0;
}
