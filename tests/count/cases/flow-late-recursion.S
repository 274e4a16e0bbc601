// Calls that were linked long before there was any recursion become part of a cycle: through a
// pointer, and through a tail call. They must find their level from then on.
//
// build: gcc -g -nostdlib -static $SRC -o prog
// calls: main -> again = 1
// calls: main -> middle = 2
// calls: again -> middle = 1
// calls: middle -> inner = 3
// calls: inner -> leaf = 2
// calls: inner -> again = 1
// calls: again -> middle'2 = 1
// calls: middle'2 -> inner'2 = 1
// calls: inner'2 -> leaf = 1
// calls: main -> ask = 1
// calls: main -> answer = 1
// calls: ask -> answer = 1
// calls: answer -> ask = 1
// calls: ask -> answer'2 = 1
#include "case.h"

FUNC main
    call again
    call middle
    lea rdi, [rip + again]
    call middle
    call ask
    inc edi
    call answer
    ret
END main

FUNC again
    lea rdi, [rip + leaf]
    call middle
    ret
END again

FUNC middle
    call inner
    ret
END middle

FUNC inner
    call rdi
    ret
END inner

FUNC leaf
    ret
END leaf

FUNC ask
    xor edi, edi
    call answer
    ret
END ask

FUNC answer
    test edi, edi
    jnz ask
    ret
END answer
