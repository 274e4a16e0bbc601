// Usage: prog SEED ENDING. Coroutines that call, return, yield and jump out at random, on two
// threads in turn. Some stay deep in their stacks for a long time. The ending is "exit", "kill",
// or "dump", which also dumps now and then.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define NOINLINE __attribute__((noinline))
#define COROUTINES 4
#define STACK_WORDS 65536
#define TURNS 3000
#define DEEPEST 60

void switch_stack(void **save, void *load);
__asm__(".text\n"
	".type switch_stack, @function\n"
	"switch_stack:\n"
	"	push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"	mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
	".size switch_stack, . - switch_stack");

struct coroutine {
	void *saved;
	jmp_buf *catcher;
	void *stack[STACK_WORDS];
};

static struct coroutine coroutines[COROUTINES], *current;
static void *home;
static unsigned state;
static volatile unsigned work;
static const char *ending;
static int turns_left = 2 * TURNS;

NOINLINE static unsigned pick(unsigned count)
{
	state = state * 1664525 + 1013904223;
	return (state >> 12) % count;
}

static void on_signal(int number)
{
	work += number;
}

NOINLINE static void yield(void)
{
	if (!--turns_left && !strcmp(ending, "kill"))
		kill(getpid(), SIGKILL);
	if (!pick(500) && !strcmp(ending, "dump"))
		CALLGRIND_DUMP_STATS;
	if (!pick(500))
		raise(SIGUSR1);
	switch_stack(&current->saved, home);
	work++;
}

static void step(int depth);

NOINLINE static void linger(int depth)
{
	for (unsigned turns = pick(80); turns--;)
		yield();
	work += depth;
}

NOINLINE static void descend(int depth)
{
	if (depth < DEEPEST && pick(8))
		descend(depth + 1);
	else
		step(depth + 1);
	work++;
}

NOINLINE static void attempt(int depth)
{
	jmp_buf here, *outer = current->catcher;
	current->catcher = &here;
	if (!_setjmp(here))
		step(depth + 1);
	current->catcher = outer;
}

NOINLINE static void give_up(int depth)
{
	work += depth;
	if (current->catcher)
		_longjmp(*current->catcher, 1);
}

NOINLINE static void pass_on(int depth)
{
	step(depth + 1);
}

static void (*const actions[])(int) = { linger, descend, descend, attempt, give_up, pass_on };

// With a retpoline, the call is made by a return.
NOINLINE __attribute__((indirect_branch("thunk"))) static void step(int depth)
{
	for (unsigned rounds = depth < DEEPEST ? pick(4) : 0; rounds--;)
		actions[pick(sizeof(actions) / sizeof(*actions))](depth);
	yield();
}

static void body(void)
{
	for (;;)
		step(0);
}

static void *schedule(void *unused)
{
	for (int turn = 0; turn < TURNS; turn++) {
		current = &coroutines[pick(COROUTINES)];
		switch_stack(&home, current->saved);
	}
	return unused;
}

int main(int argc, char **argv)
{
	(void)argc;
	state = atoi(argv[1]);
	ending = argv[2];
	signal(SIGUSR1, on_signal);
	for (struct coroutine *each = coroutines; each < coroutines + COROUTINES; each++) {
		each->stack[STACK_WORDS - 2] = body;
		each->saved = &each->stack[STACK_WORDS - 8];
	}
	schedule(NULL);
	pthread_t thread;
	pthread_create(&thread, NULL, schedule, NULL);
	pthread_join(thread, NULL);
	printf("%u\n", work);
}
