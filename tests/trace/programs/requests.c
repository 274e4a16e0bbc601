// Calls whose arguments and results the tests know. The first argument names a scene.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

struct request {
	long id;
	enum {
		READ,
		WRITE
	} kind;
	struct request *next;
};

struct request requests[2] = { { 1 }, { 2, WRITE, requests } };
static volatile long sink;
static jmp_buf out;

SEPARATE int handle(const char *key, struct request *request, double weight)
{
	if (strcmp(key, "giant") == 0)
		usleep(150000);
	return (int)request->id * 2 + (weight < 0);
}

SEPARATE long copy(size_t size)
{
	return (long)size + 1;
}

SEPARATE void look(const char *text, struct request *request)
{
	sink = (long)text + (long)request;
}

SEPARATE void busy(void)
{
	for (int i = 0; i < 20000000; i++)
		sink++;
}

static void serve(void)
{
	for (int i = 0; i < 3000; i++) {
		handle(i == 2222 ? "giant" : "tiny", &(struct request){ i, WRITE }, i / 4.0);
		copy(i % 3 ? 100 : 1ul << 32);
	}
	busy();
}

static void point(void)
{
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(pages + 4096, 4096, PROT_NONE);
	look(strcpy(pages + 4092, "end"), &requests[1]);
	look(memset(pages + 4092, 'x', 4), &requests[0]);
	look(NULL, (struct request *)(pages + 4096));
	look("<b>\"q\",\n\x1b\xff", (struct request *)-8);
}

SEPARATE long leaf(long number)
{
	if (number < 0)
		longjmp(out, 1);
	return number + 1;
}

SEPARATE long wrap(long number)
{
	return leaf(number * 10);
}

SEPARATE bool is_odd(unsigned number);

SEPARATE bool is_even(unsigned number)
{
	return !number || is_odd(number - 1);
}

SEPARATE bool is_odd(unsigned number)
{
	return number && is_even(number - 1);
}

static void jump(void)
{
	for (long number = 1; number <= 3; number++)
		sink = wrap(number);
	sink = is_even(600);
	if (!setjmp(out))
		sink = wrap(-1);
}

SEPARATE long add(long first, long second)
{
	return first + second;
}

SEPARATE long measure(const char *text, long length)
{
	return (long)strlen(text) - length;
}

static void add_and_measure(int number)
{
	sink = add(number, 3L * number) +
	       measure(&"a text of some length"[number % 21], 21 - number % 21);
}

static void *work(void *unused)
{
	for (int i = 0; i < 10000; i++)
		add_and_measure(i);
	return unused;
}

static void storm(void)
{
	pthread_t thread;
	signal(SIGALRM, add_and_measure);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, NULL);
	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
	signal(SIGALRM, SIG_IGN);
}

SEPARATE long weigh(long a, long b, long c, long d, long e, long f)
{
	return a + b + c + d + e + f;
}

SEPARATE long label(const char *head, const char *tail, long number)
{
	return weigh(0, 0, -number, number << 40, 5, 7 * number) + (head == tail);
}

// It fills the ring more than once. Some of label's lists of values take over 127 bytes.
static void flood(void)
{
	static const char digits[] =
		"0123456789012345678901234567890123456789012345678901234567890123";
	for (long i = 0; i < 25000; i++)
		sink = label(digits + i % 7, digits + i % 11, i);
}

int main(int count, char **words)
{
	const char *scene = count > 1 ? words[1] : "serve";
	if (strcmp(scene, "serve") == 0)
		serve();
	else if (strcmp(scene, "point") == 0)
		point();
	else if (strcmp(scene, "jump") == 0)
		jump();
	else if (strcmp(scene, "flood") == 0)
		flood();
	else
		storm();
	return 0;
}
