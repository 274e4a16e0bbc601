#include "base/progress.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_MS 400
#define INTERVAL_MS 100
#define BAR_WIDTH 24
#define LABEL_WIDTH 40
#define ERASE_LINE "\r\033[K"

static uint64_t milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct progress progress_begin(const char *label, uint64_t total)
{
	return (struct progress){ label, total, milliseconds() + PATIENCE_MS,
				  .is_wanted = isatty(STDERR_FILENO) && !log_is_quiet() };
}

void progress_update(struct progress *progress, uint64_t done)
{
	if (!progress->is_wanted || milliseconds() < progress->next_drawing)
		return;
	progress->next_drawing = milliseconds() + INTERVAL_MS;
	progress->is_drawn = true;
	CLEANUP(free_memory) char *label = text_printable(text_base_name(progress->label));
	int length = (int)text_fitting_length(label, LABEL_WIDTH);
	if (!progress->total) {
		fprintf(stderr, ERASE_LINE "%.*s  %" PRIu64 " MB", length, label, done / 1000000);
		return;
	}
	double share = (double)MIN(done, progress->total) / (double)progress->total;
	char bar[BAR_WIDTH + 1] = "";
	for (int i = 0; i < BAR_WIDTH; i++)
		bar[i] = i < share * BAR_WIDTH ? '#' : '.';
	fprintf(stderr, ERASE_LINE "%.*s  [%s] %3.0f%%", length, label, bar, 100 * share);
}

void progress_end(struct progress *progress)
{
	if (progress->is_drawn)
		fputs(ERASE_LINE, stderr);
	progress->is_drawn = false;
}
