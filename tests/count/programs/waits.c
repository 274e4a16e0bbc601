// Usage: waits spin|read|poll|ppoll|sigwait. Does known work, says so, and then spins for ever, or
// waits for input or SIGUSR1.
#include "case.h"

#include <poll.h>

LEAF(leaf, 5);
LEAF(busy, 50);

KEEP void spin(void)
{
	for (;;)
		busy();
}

int main(int argc, char **argv)
{
	char byte;
	sigset_t all;
	sigfillset(&all);
	if (argc == 2 && strcmp(argv[1], "sigwait") == 0)
		sigprocmask(SIG_BLOCK, &all, NULL);
	REPEAT(100)
		leaf();
	CHECK(argc == 2 && write(1, "ready\n", 6) == 6);
	if (strcmp(argv[1], "spin") == 0)
		spin();
	if (strcmp(argv[1], "poll") == 0)
		return poll(&(struct pollfd){ 0, POLLIN }, 1, -1) != 1;
	if (strcmp(argv[1], "ppoll") == 0)
		return ppoll(&(struct pollfd){ 0, POLLIN }, 1, NULL, &all) != 1;
	if (strcmp(argv[1], "sigwait") == 0)
		return sigwaitinfo(&all, NULL) != SIGUSR1;
	return read(0, &byte, 1) < 0;
}
