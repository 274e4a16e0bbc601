// Overwrites an index in its session, as a wild pointer might. The argument chooses which.
#include "case.h"

#include "channel/session.h"

#include <sys/shm.h>

// The session is the one segment of that size that this process made, while it was `everycall`.
static struct session *find_session(void)
{
	struct shm_info info;
	for (int i = shmctl(0, SHM_INFO, (struct shmid_ds *)&info); i >= 0; i--) {
		struct shmid_ds status;
		int segment = shmctl(i, SHM_STAT, &status);
		if (segment >= 0 && status.shm_segsz == sizeof(struct session) &&
		    status.shm_cpid == getpid())
			return shmat(segment, NULL, 0);
	}
	abort();
}

int main(int argc, char **argv)
{
	struct session *session = find_session();
	uint32_t *fields[] = {
		&session->scopes[1].object,
		&session->scopes[1].caller,
		&session->fragments[1].first_position,
		&session->edges[1].counter,
		&session->arcs[1].callee,
		&session->arcs[1].site_object,
		(uint32_t *)&session->count.objects,
	};
	*fields[atoi(argv[argc - 1])] = 0x7fffffff;
	return 0;
}
