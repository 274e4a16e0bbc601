#include "count/run.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/random.h>

static char id[sizeof("0123456789abcdef")];
static int first_pid;
static atomic_int lost_files;

void run_start(int pid)
{
	uint64_t number = 0;
	getrandom(&number, sizeof(number), GRND_INSECURE);
	snprintf(id, sizeof(id), "%016lx", number);
	first_pid = pid;
}

const char *run_id(void)
{
	return id;
}

int run_first_pid(void)
{
	return first_pid;
}

void run_add_lost_file(int sign)
{
	lost_files += sign;
}

bool run_has_lost_files(void)
{
	return lost_files;
}
