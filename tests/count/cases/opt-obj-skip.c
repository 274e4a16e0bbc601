// --obj-skip, given twice, hides two libraries and charges their instructions to
// the caller. A third library stays visible.
//
// build: for name in one two kept; do gcc -g -shared -fPIC -DNAME=in_$name $SRC -o lib$name.so; done
// build: gcc -g -O1 $SRC -o prog -L. -lone -ltwo -lkept -Wl,-rpath,$DIR
// options: --obj-skip=$DIR/libone.so --obj-skip=$DIR/libtwo.so
// absent: in_one
// absent: in_two
// calls: caller -> in_kept = 10
// self: in_kept = 50
// self: caller = 140
// inclusive: main -> caller = 190
#include "case.h"

#ifdef NAME
#define EXPANDED_LEAF(name) LEAF(name, 5)
EXPANDED_LEAF(NAME);
#else
void caller(void);
ASM_FUNC(caller, R"(
    call [rip + in_one@GOTPCREL]
    call [rip + in_two@GOTPCREL]
    call [rip + in_kept@GOTPCREL]
    ret
)");

int main(void) {
    REPEAT(10)
        caller();
    return 0;
}
#endif
