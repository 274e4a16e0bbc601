#include "launch/sink.h"

#include "base/log.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool first_has_ended, has_unwritten_counts;
static bool is_spoiled; // Counts were lost, and the user was told.

static bool wants_any(struct count_sink *sink, const image_list *images)
{
	bool wanted = false;
	pthread_mutex_lock(&lock);
	for (size_t i = 1; i < images->count && !wanted; i++)
		wanted = sink->wants(sink, images->items[i]);
	pthread_mutex_unlock(&lock);
	return wanted;
}

bool sink_add(struct count_sink *sink, const struct slot_set *threads, const image_list *images,
	      int sign)
{
	if (!wants_any(sink, images))
		return true;
	CLEANUP(tally_free) struct tally tally = { 0 };
	struct error *error = tally_count(threads, &tally);
	bool counted = !error;
	pthread_mutex_lock(&lock);
	if (counted)
		sink->add(sink, &(struct count_batch){ threads->session, &tally, images, sign });
	else
		log_error(error);
	has_unwritten_counts = true;
	is_spoiled |= !counted;
	pthread_mutex_unlock(&lock);
	return counted;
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
