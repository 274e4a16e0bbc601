// A call and its return touch nothing but the return address, which stays readable afterwards.
// A redirected return keeps the flags, and iretq is a jump.
//
// build: gcc -g -nostdlib -static $SRC -o prog
// calls: main -> leaf = 3
// calls: main -> redirects = 3
#include "case.h"

FUNC main
    mov ebx, 3
1:  mov qword ptr [rsp - 16], 77
    call leaf
2:  cmp qword ptr [rsp - 16], 77
    jne fail
    cmp qword ptr [rsp - 8], offset 2b
    jne fail
    call redirects
    xor eax, eax
    jno fail
    jns fail

    mov rax, rsp
    mov ecx, ss
    push rcx
    push rax
    pushfq
    mov ecx, cs
    push rcx
    push offset 3f
    iretq
    ud2
3:  EXPECT rsp, rax
    dec ebx
    jnz 1b
    ret
END main

FUNC leaf
    ret
END leaf

FUNC redirects
    add qword ptr [rsp], 2
    mov al, 127
    inc al
    ret
END redirects
