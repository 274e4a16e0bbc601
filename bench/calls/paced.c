// A frame loop at 100 frames a second that makes a million calls a second, until it is killed.
#include <unistd.h>

static volatile unsigned total;

__attribute__((noinline)) void step(void)
{
	total++;
}

__attribute__((noinline)) void frame(void)
{
	for (int i = 0; i < 10000; i++)
		step();
}

int main(void)
{
	for (;;) {
		frame();
		usleep(10000);
	}
}
