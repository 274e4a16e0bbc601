// Calls whose return addresses are dropped, twenty million times, use up no memory. Nor does it
// matter that a recursion then goes 400,000 deep.
//
// build: gcc -g -nostdlib -static $SRC -o prog
// calls: * -> drops* = 20000000
// inclusive: main -> repeats = 100000002
// calls: deep'2 -> deep'2 = 399998
// inclusive: main -> deep = 1599999
#include "case.h"

FUNC main
    call repeats
    mov ecx, 400000
    call deep
    ret
END main

FUNC repeats                    // 1 + 20000000 * 5 + 1
    mov ecx, 20000000
1:  call drops
2:  dec ecx
    jnz 1b
    ret
END repeats

FUNC drops
    pop rax
    jmp 2b
END drops

FUNC deep                       // 399999 * 4 + 3
    dec ecx
    jz 1f
    call deep
1:  ret
END deep
