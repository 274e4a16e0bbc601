#include "engine/repeatable/fixed_random.h"

#include "engine/guest_memory.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/stat.h>
#include <sys/uio.h>

// The device numbers of /dev/random (1, 8) and /dev/urandom (1, 9).
#define RANDOM_DEVICE 0x108
#define URANDOM_DEVICE 0x109

// SplitMix64.
static uint64_t draw(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

uint64_t fixed_random_next(void)
{
	return draw(&thread_current()->repeatable.random.state);
}

void fixed_random_fill(uint64_t address, uint64_t size)
{
	uint64_t words[64];
	for (uint64_t done = 0; done < size; done += sizeof(words)) {
		size_t length = MIN(size - done, sizeof(words));
		for (size_t i = 0; i * sizeof(*words) < length; i++)
			words[i] = fixed_random_next();
		guest_write(address + done, words, length);
	}
}

static void fill_vector(uint64_t vector, uint64_t size)
{
	for (struct iovec piece; size && !guest_read(&piece, vector, sizeof(piece));
	     vector += sizeof(piece)) {
		fixed_random_fill((uint64_t)piece.iov_base, MIN(piece.iov_len, size));
		size -= MIN(piece.iov_len, size);
	}
}

static bool is_random_device(uint64_t fd)
{
	struct stat status = { 0 };
	return SYSCALL(fstat, fd, &status) == 0 && S_ISCHR(status.st_mode) &&
	       (status.st_rdev == RANDOM_DEVICE || status.st_rdev == URANDOM_DEVICE);
}

void fixed_random_after_syscall(long number, const uint64_t arguments[6], long result)
{
	bool reads = number == SYS_read || number == SYS_pread64;
	bool scatters = number == SYS_readv || number == SYS_preadv || number == SYS_preadv2;
	if (result <= 0)
		return;
	if (number == SYS_getrandom)
		fixed_random_fill(arguments[0], result);
	else if ((reads || scatters) && is_random_device(arguments[0]))
		(reads ? fixed_random_fill : fill_vector)(arguments[1], result);
}

static void seed_stream(struct thread *thread, uint64_t seed)
{
	thread->repeatable.random = (struct random_stream){ .state = seed, .next_seed = seed };
}

void fixed_random_add_thread(struct thread *parent, struct thread *child)
{
	// Inverted, since the parent's own stream yields the same numbers.
	seed_stream(child, ~draw(&parent->repeatable.random.next_seed));
}

void fixed_random_after_fork(struct thread *thread, bool is_child)
{
	uint64_t seed = draw(&thread->repeatable.random.state);
	if (is_child)
		seed_stream(thread, seed);
}
