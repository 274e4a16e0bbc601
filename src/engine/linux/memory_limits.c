#include "engine/linux/memory_limits.h"

#include "engine/guest_memory.h"
#include "engine/linux/mappings.h"
#include "engine/thread.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <linux/capability.h>

static struct rlimit kernel_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	SYSCALL(getrlimit, resource, &limit);
	return limit;
}

static long set_kernel_limit(int resource, uint64_t soft, uint64_t hard)
{
	struct rlimit limit = { soft, hard };
	return SYSCALL(setrlimit, resource, &limit);
}

static struct rlimit take_over(int resource)
{
	struct rlimit limit = kernel_limit(resource);
	if (limit.rlim_cur < limit.rlim_max)
		set_kernel_limit(resource, limit.rlim_max, limit.rlim_max);
	return limit;
}

struct memory_limits memory_limits_take_over(void)
{
	return (struct memory_limits){ take_over(RLIMIT_AS), take_over(RLIMIT_DATA) };
}

bool memory_limits_are_set(const struct memory_limits *limits)
{
	return limits->address_space.rlim_cur != RLIM_INFINITY ||
	       limits->data.rlim_cur != RLIM_INFINITY;
}

static void hand_back(int resource, struct rlimit limit, bool is_final)
{
	if (limit.rlim_cur != RLIM_INFINITY)
		set_kernel_limit(resource, limit.rlim_cur,
				 is_final ? limit.rlim_max : kernel_limit(resource).rlim_max);
}

void memory_limits_hand_back(const struct memory_limits *limits, bool is_final)
{
	hand_back(RLIMIT_AS, limits->address_space, is_final);
	hand_back(RLIMIT_DATA, limits->data, is_final);
}

static bool may_raise_hard_limits(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	SYSCALL(capget, &header, sets);
	return sets[0].effective & 1u << CAP_SYS_RESOURCE;
}

static long change(struct rlimit *limit, int resource, uint64_t address)
{
	struct rlimit wanted;
	if (guest_read(&wanted, address, sizeof(wanted)))
		return -EFAULT;
	if (wanted.rlim_cur > wanted.rlim_max)
		return -EINVAL;
	if (wanted.rlim_max > limit->rlim_max && !may_raise_hard_limits())
		return -EPERM;
	if (wanted.rlim_max > kernel_limit(resource).rlim_max &&
	    set_kernel_limit(resource, wanted.rlim_max, wanted.rlim_max) != 0)
		return -EPERM;
	*limit = wanted;
	return 0;
}

// As prlimit, for the caller's process. Returns whether the resource is one of the two.
static bool exchange(struct memory_limits *limits, unsigned resource, uint64_t wanted, uint64_t old,
		     long *result)
{
	if (resource != RLIMIT_AS && resource != RLIMIT_DATA)
		return false;
	struct rlimit *limit = resource == RLIMIT_AS ? &limits->address_space : &limits->data;
	world_lock();
	struct rlimit before = *limit;
	*result = wanted ? change(limit, (int)resource, wanted) : 0;
	world_unlock();
	if (!*result && old)
		*result = guest_write(old, &before, sizeof(before));
	return true;
}

static bool is_own_process(int id)
{
	return !id || SYSCALL(tgkill, thread_current()->pid, id, 0) == 0;
}

bool memory_limits_syscall(struct memory_limits *limits, long number, const uint64_t arguments[6],
			   long *result)
{
	if (number == SYS_getrlimit && arguments[1])
		return exchange(limits, arguments[0], 0, arguments[1], result);
	if (number == SYS_setrlimit && arguments[1])
		return exchange(limits, arguments[0], arguments[1], 0, result);
	return number == SYS_prlimit64 && is_own_process((int)arguments[0]) &&
	       exchange(limits, arguments[1], arguments[2], arguments[3], result);
}

static bool fits(uint64_t used, uint64_t added, uint64_t replaced, uint64_t limit)
{
	return added <= replaced ||
	       (added - replaced <= limit && used <= limit - (added - replaced));
}

bool memory_limits_allow(struct mapping_totals added, struct mapping_totals replaced)
{
	const struct memory_limits *limits = thread_current()->limits;
	struct mapping_totals used = mapping_table_totals();
	if (limits->address_space.rlim_cur != RLIM_INFINITY)
		used.all = mappings_total_size();
	// The kernel lets a soft limit of zero stop only the break.
	return fits(used.all, added.all, replaced.all, limits->address_space.rlim_cur) &&
	       fits(used.data, added.data, replaced.data,
		    limits->data.rlim_cur ?: limits->data.rlim_max);
}
