#include "launch/shared_session.h"

#include "base/memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

// How soon a killed process is noticed.
#define POLL_NANOSECONDS 10000000

static void *attach(int segment, size_t size, int flags)
{
	void *start = shmat(segment, NULL, flags);
	if ((intptr_t)start == -1)
		return NULL;
	madvise(start, size, MADV_DONTDUMP);
	return start;
}

struct error *shared_session_create(const struct session_settings *settings, uid_t user,
				    struct shared_session *out)
{
	*out = (struct shared_session){ .segment = shmget(IPC_PRIVATE, sizeof(struct session),
							  IPC_CREAT | SHM_NORESERVE | 0600) };
	if (out->segment < 0)
		return error_from_errno(
			"cannot make System V shared memory (see kernel.shmmax and kernel.shmmni)");
	out->session = attach(out->segment, sizeof(struct session), 0);
	struct error *error =
		out->session ? NULL
			     : error_from_errno("cannot attach shared memory (see `ulimit -v`)");
	// Linux lets a removed segment be attached for as long as somebody has it.
	shmctl(out->segment, IPC_RMID, NULL);
	if (!out->session)
		return error;

	struct shmid_ds status;
	if (user != geteuid() && shmctl(out->segment, IPC_STAT, &status) == 0) {
		status.shm_perm.uid = user;
		shmctl(out->segment, IPC_SET, &status);
	}
	out->session->settings = *settings;
	out->session->rules[0] = settings->default_rule;
	out->session->count.rules = 1;
	return NULL;
}

void shared_session_detach(struct shared_session *shared)
{
	for (unsigned i = 0; i < shared->group_count; i++)
		shmdt(shared->groups[i].start);
	shmdt(shared->session);
}

static bool fits_segment(const struct slot_group *layout, uint32_t length)
{
	struct shmid_ds status;
	return layout->slot_offset % _Alignof(struct slot) == 0 &&
	       layout->slot_size > (uint64_t)layout->slot_offset + SLOT_FRAMES &&
	       shmctl(layout->segment, IPC_STAT, &status) == 0 &&
	       layout->slot_size <= status.shm_segsz / length;
}

int shared_session_attach_slots(struct shared_session *shared, unsigned groups)
{
	for (; shared->group_count < MIN(groups, MAX_SLOT_GROUPS); shared->group_count++) {
		struct attached_group *group = &shared->groups[shared->group_count];
		uint32_t length = slot_group_length(shared->group_count);
		group->layout = shared->session->groups[shared->group_count];
		if (!fits_segment(&group->layout, length))
			return -EINVAL;
		group->start =
			attach(group->layout.segment, group->layout.slot_size * length, SHM_RDONLY);
		if (!group->start)
			return -errno;
		shared->slot_room += length;
	}
	return 0;
}

uint32_t shared_session_slot_count(const struct shared_session *shared)
{
	uint32_t claimed = shared->session->slot_count;
	return MIN(claimed, shared->slot_room);
}

const struct slot *shared_session_slot(const struct shared_session *shared, uint32_t index)
{
	const struct attached_group *group = &shared->groups[slot_group_of(index)];
	return slot_in_group(&group->layout, group->start, index);
}

enum request shared_session_wait(const struct shared_session *shared)
{
	static const struct timespec moment = { .tv_nsec = POLL_NANOSECONDS };
	_Atomic uint32_t *request = &shared->session->mailbox.request;
	syscall(SYS_futex, request, FUTEX_WAIT, REQUEST_NONE, &moment);
	return *request;
}

void shared_session_answer(const struct shared_session *shared, int64_t answer)
{
	struct mailbox *mailbox = &shared->session->mailbox;
	mailbox->answer = answer;
	mailbox->request = REQUEST_NONE;
	syscall(SYS_futex, &mailbox->request, FUTEX_WAKE, 1);
}

bool shared_session_is_attached(const struct shared_session *shared)
{
	struct shmid_ds status;
	return shmctl(shared->segment, IPC_STAT, &status) == 0 && status.shm_nattch > 1;
}
