#include "launch/shared_session.h"

#include "base/memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

// How soon a killed process is noticed.
#define POLL_NANOSECONDS 10000000

// Sessions that have ended are used again, since making and freeing their pages is most of a fork.
#define MOST_SPARES 6
#define MOST_SPARE_POSITIONS (2 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_session spares[MOST_SPARES];
static size_t spare_count;

static void *attach(int segment, size_t size, int flags)
{
	void *start = shmat(segment, NULL, flags);
	if ((intptr_t)start == -1)
		return NULL;
	madvise(start, size, MADV_DONTDUMP);
	return start;
}

static struct error *make_segment(uid_t user, struct shared_session *out)
{
	*out = (struct shared_session){ .segment = shmget(IPC_PRIVATE, sizeof(struct session),
							  IPC_CREAT | SHM_NORESERVE | 0600),
					.user = user };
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
	return NULL;
}

static bool take_spare(uid_t user, struct shared_session *out)
{
	bool is_found = false;
	pthread_mutex_lock(&lock);
	for (size_t i = spare_count; !is_found && i--;) {
		is_found = spares[i].user == user && !shared_session_is_attached(&spares[i]);
		if (is_found) {
			*out = spares[i];
			spares[i] = spares[--spare_count];
		}
	}
	pthread_mutex_unlock(&lock);
	if (is_found)
		memset(out->session, 0, offsetof(struct session, mailbox.text) + 1);
	return is_found;
}

// A process may yet come to a session that was never active. The simulators expect fresh tables.
static bool keep_spare(const struct shared_session *shared)
{
	const struct session *session = shared->session;
	pthread_mutex_lock(&lock);
	bool is_kept = spare_count < MOST_SPARES && session->state == SESSION_ACTIVE &&
		       session->count.positions <= MOST_SPARE_POSITIONS &&
		       !simulation_is_wanted(&session->settings.simulation);
	if (is_kept)
		spares[spare_count++] =
			(struct shared_session){ shared->session, shared->segment, shared->user };
	pthread_mutex_unlock(&lock);
	return is_kept;
}

struct error *shared_session_create(const struct session_settings *settings, uid_t user,
				    struct shared_session *out)
{
	struct error *error = take_spare(user, out) ? NULL : make_segment(user, out);
	if (error)
		return error;
	out->session->settings = *settings;
	out->session->rules[0] = settings->default_rule;
	out->session->count.rules = 1;
	return NULL;
}

void shared_session_remove_orphan(const struct shared_session *shared, pid_t pid)
{
	uint64_t size = shared->session->unmarked_size;
	if (!size)
		return;
	struct shm_info all;
	for (int index = shmctl(0, SHM_INFO, (struct shmid_ds *)&all); index >= 0; index--) {
		struct shmid_ds status;
		int segment = shmctl(index, SHM_STAT, &status);
		if (segment >= 0 && status.shm_cpid == pid && status.shm_segsz == size &&
		    !status.shm_nattch)
			shmctl(segment, IPC_RMID, NULL);
	}
}

void shared_session_detach(struct shared_session *shared)
{
	for (unsigned i = 0; i < shared->group_count; i++)
		shmdt(shared->groups[i].start);
	if (!keep_spare(shared))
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
