// A long chain of tail calls, every other one through a pointer, ends in a call that starts another.
// The second chain is merged while the first lies under it.
//
// build: gcc -g -nostdlib -static $SRC -o prog
// calls: ping'2 -> pong'2 = 199998
// calls: tick'2 -> tock'2 = 299998
// inclusive: main -> ping = 2000000
// inclusive: ping'2 -> tick = 1199999
// inclusive: pong'2 -> ping'2 = 319996400004
// inclusive: tock'2 -> tick'2 = 179997900006
#include "case.h"

FUNC main
    lea rsi, [rip + pong]
    lea rdi, [rip + tock]
    mov ecx, 200000
    call ping
    ret
END main

FUNC ping                       // The last activation includes 1200004, and each before it 4 more.
    dec ecx
    jz 1f
    jmp rsi
1:  mov ecx, 300000
    call tick
    ret
END ping

FUNC pong
    jmp ping
END pong

FUNC tick                       // The last activation includes 3, and each before it 4 more.
    dec ecx
    jz 1f
    jmp rdi
1:  ret
END tick

FUNC tock
    jmp tick
END tock
