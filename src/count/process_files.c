#include "count/process_files.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct process_files *) by_number;

struct process_files *process_files_of(const struct process *process)
{
	pthread_mutex_lock(&lock);
	ARRAY_EXTEND(by_number, process->number + 1, NULL);
	struct process_files *files = by_number.items[process->number];
	if (!files) {
		files = by_number.items[process->number] = allocate(1, sizeof(*files));
		files->combined_fd = -1;
	}
	pthread_mutex_unlock(&lock);
	return files;
}

void process_files_close(const struct process *process)
{
	struct process_files *files = process_files_of(process);
	close_fd(&files->combined_fd);
	free(files->combined);
	free(files->combined_as_wanted);
	free(files->log);
	pthread_mutex_lock(&lock);
	free(take(by_number.items[process->number]));
	pthread_mutex_unlock(&lock);
}
