// A coroutine that is started by a call on its new stack, and then yields and is resumed. Its
// caller's inclusive cost ends at the first yield, and its own calls go on where they were.
//
// build: gcc -g -nostdlib -static $SRC -o prog
// calls: start -> body = 1
// calls: body -> step = 10
// calls: step -> switch_stacks = 10
// inclusive: main -> start = 7
// inclusive: main -> switch_stacks = 18
// inclusive: body -> step = 39
// self: main = 30
// absent: *'2
#include "case.h"

FUNC main                       // 2 + 9 * 3 + 1
    call start
    mov ebx, 9
1:  call switch_stacks
    dec ebx
    jnz 1b
    ret
END main

FUNC start
    mov [rip + other], rsp
    lea rsp, [rip + stack_top]
    call body
END start

FUNC body
1:  call step
    nop
    jmp 1b
END body

FUNC step
    call switch_stacks
    ret
END step

FUNC switch_stacks
    xchg rsp, [rip + other]
    ret
END switch_stacks

    .data
other: .quad 0
    .zero 4096
stack_top:
