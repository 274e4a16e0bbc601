// Two functions tail-call each other ten million times. The shadow stack stays small, and every
// call's inclusive cost is still right: the nth from the end includes all that follow it.
//
// build: gcc -g -nostdlib -static $SRC -o prog
// calls: ping'2 -> pong'2 = 4999999
// calls: pong'2 -> ping'2 = 4999998
// inclusive: main -> ping = 15000001
// inclusive: ping'2 -> pong'2 = 37499992500000
// inclusive: main -> after = 1
#include "case.h"

FUNC main
    mov ecx, 5000000
    call ping
    call after
    ret
END main

FUNC ping                       // The kth arc into pong from the end includes 3k.
    jmp pong
END ping

FUNC pong
    dec ecx
    jnz ping
    ret
END pong

FUNC after
    ret
END after
