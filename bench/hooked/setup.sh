#!/bin/sh -e
source=/usr/share/duktape
build() {
	name=$1
	shift
	gcc -O2 -g1 -I$source "$@" -c $source/duktape.c -o "$name.o"
}
build plain &
build bare -fprofile -mfentry -minstrument-return=call -fno-optimize-sibling-calls -fno-ipa-icf
wait $!
build inlined -finstrument-functions
gcc -O2 -I$source -c run.c

# With no tracer, these two have empty hooks.
echo '__asm__(".globl __fentry__, __return__; __fentry__: __return__: ret");' > empty.c
gcc -shared empty.c -o libempty.so
gcc run.o plain.o -lm -o plain
gcc run.o bare.o -L. -lempty -Wl,-rpath,"$PWD" -lm -o bare
gcc run.o inlined.o -lm -o inlined
