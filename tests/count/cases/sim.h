// What the simulation cases share.
#include "case.h"

// clang-format off
// Defines a main that calls each function in turn, on a stack in the last line of a
// page. That keeps it out of the sets under test: each ret is one read, and a hit.
.macro RUN functions:vararg
FUNC main
    lea rbx, [rip + data]
    mov r15, rsp
    lea rsp, [rip + stack_top]
    .irp function, \functions
    call \function
    .endr
    mov rsp, r15
    ret
END main
.endm

// Line `line` of page `page` of the zeroed data. Every cache here has at most 64 sets
// of 64-byte lines, so the same line of different pages shares a set.
#define AT(page, line) rbx + (page) * 4096 + (line) * 64

// Reads one line of each page. The sum keeps the loads alive for Callgrind.
.macro READ line, pages:vararg
    .irp page, \pages
    add eax, [AT(\page, \line)]
    .endr
.endm

    .data                       // not .bss: Callgrind reads symbols only if there is data
    .balign 4096
data:
    .zero 17 * 4096
stack_top:
    .text
