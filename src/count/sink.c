#include "count/sink.h"

#include "base/log.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool first_has_ended, has_unwritten_counts;
static bool is_spoiled; // Counts were lost, and the user was told.

struct error *sink_start(struct count_sink *sink)
{
	return sink->start(sink);
}

bool sink_prepare(struct count_sink *sink, const struct image *image, uint64_t address)
{
	if (pthread_mutex_trylock(&lock) != 0)
		return false;
	bool is_done = sink->prepare(sink, image, address);
	pthread_mutex_unlock(&lock);
	return is_done;
}

// Returns whether any image is wanted.
static bool choose(struct count_sink *sink, const image_list *images, bool *is_wanted)
{
	bool wants_any = false;
	pthread_mutex_lock(&lock);
	for (size_t i = 1; i < images->count; i++) {
		is_wanted[i] = sink->wants(sink, images->items[i]);
		wants_any |= is_wanted[i];
	}
	pthread_mutex_unlock(&lock);
	return wants_any;
}

bool sink_add(struct count_sink *sink, const struct slot_set *threads, const image_list *images,
	      int sign)
{
	CLEANUP(free_memory) bool *is_wanted = allocate(images->count, sizeof(*is_wanted));
	if (!choose(sink, images, is_wanted))
		return true;
	CLEANUP(tally_free) struct tally tally = { 0 };
	struct error *error = tally_count(threads, &tally);
	bool counted = !error;
	pthread_mutex_lock(&lock);
	if (counted)
		sink->add(sink, &(struct count_batch){ threads->session, &tally, is_wanted, sign });
	else
		log_error(error);
	has_unwritten_counts = true;
	is_spoiled |= !counted;
	pthread_mutex_unlock(&lock);
	return counted;
}

void sink_spoil(void)
{
	pthread_mutex_lock(&lock);
	is_spoiled = true;
	pthread_mutex_unlock(&lock);
}

static bool write_counts(struct count_sink *sink, int output_fd, bool others_live)
{
	if (is_spoiled)
		return false;
	struct error *error = sink->write(sink, output_fd, others_live);
	bool written = !error;
	if (error)
		log_error(error);
	has_unwritten_counts = false;
	return written;
}

bool sink_end_first_process(struct count_sink *sink, int output_fd, bool others_live)
{
	pthread_mutex_lock(&lock);
	first_has_ended = true;
	bool written = write_counts(sink, output_fd, others_live);
	pthread_mutex_unlock(&lock);
	return written;
}

bool sink_end_other_process(struct count_sink *sink, int output_fd)
{
	pthread_mutex_lock(&lock);
	// What went to a descriptor cannot be replaced.
	bool is_due = first_has_ended && has_unwritten_counts && output_fd < 0;
	bool written = !is_due || write_counts(sink, output_fd, false);
	pthread_mutex_unlock(&lock);
	return written;
}
