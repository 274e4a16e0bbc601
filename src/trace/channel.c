#include "trace/channel.h"

#include "trace/clock.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LEAST_RINGS 8

// The program keeps the rest of its address space.
#define SHARE_OF_ADDRESS_LIMIT 8

static struct trace_channel *try_size(size_t size, int *segment)
{
	*segment = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
	if (*segment < 0)
		return NULL;
	void *start = shmat(*segment, NULL, 0);
	// Linux lets a removed segment be attached for as long as somebody has it.
	shmctl(*segment, IPC_RMID, NULL);
	if ((intptr_t)start == -1)
		return NULL;
	madvise(start, size, MADV_DONTDUMP);
	return start;
}

struct error *channel_create(const struct trace_config *config, int *segment,
			     struct trace_channel **out)
{
	struct rlimit limit = { RLIM_INFINITY };
	getrlimit(RLIMIT_AS, &limit);
	struct trace_channel *channel = NULL;
	for (uint32_t rings = MOST_RINGS; !channel && rings >= LEAST_RINGS; rings /= 2) {
		uint32_t sites = MOST_SITES / MOST_RINGS * rings;
		size_t size = channel_size(sites, rings);
		if ((size <= limit.rlim_cur / SHARE_OF_ADDRESS_LIMIT || rings == LEAST_RINGS) &&
		    (channel = try_size(size, segment))) {
			channel->ring_capacity = rings;
			channel->site_capacity = sites;
		}
	}
	if (!channel)
		return error_from_errno(
			"cannot make System V shared memory (see kernel.shmmax and `ulimit -v`)");

	struct stat namespace;
	channel->version = TRACE_CHANNEL_VERSION;
	channel->pid_namespace = stat("/proc/self/ns/pid", &namespace) == 0 ? namespace.st_ino : 0;
	channel->drops_when_full = config->drops_when_full;
	channel->records_values = config->argument_choices.count;
	channel->chooses_functions =
		config->only.count || config->skip.count || channel->records_values;
	channel->uses_system_clock = config->uses_system_clock || !clock_can_use_tsc();
	channel->module_count = channel->module_text_size = 1;
	channel->site_count = FIRST_SITE;
	*out = channel;
	return NULL;
}

void channel_end_life(struct trace_channel *channel)
{
	channel->collector_life = FUTEX_OWNER_DIED;
}
