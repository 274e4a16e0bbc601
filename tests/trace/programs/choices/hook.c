// Prints an address inside each function that is entered, for either kind of hook.
#include <stdio.h>
void *entered[1000], **next_entry = entered;
void __cyg_profile_func_enter(void *function, void *site) { *next_entry++ = function; }
void __cyg_profile_func_exit(void *function, void *site) {}
__asm__(".text\n.globl __fentry__, __return__\n"
        "__fentry__: mov next_entry(%rip), %r11\n push (%rsp)\n pop (%r11)\n"
        "addq $8, next_entry(%rip)\n"
        "__return__: ret");
__attribute__((destructor)) static void print(void) {
    for (void **entry = entered; entry < next_entry; entry++) printf("%p\n", *entry);
}
