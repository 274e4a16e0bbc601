#include "pgo/training.h"

#include "base/log.h"
#include "base/text.h"
#include "count/file_name.h"
#include "count/launch.h"
#include "count/sink.h"
#include "pgo/batch.h"

#include <pthread.h>
#include <string.h>

struct training {
	struct count_sink sink;
	const char *binary_path;
	const struct pgo_output *output;
	struct binary *binary;
	pthread_t reader; // Lists the binary's functions while the program runs.
	bool is_reading;
	struct exact_counts counts;

	// The addresses of the images that were mapped, which last as long as the collector.
	struct names images;
	ARRAY_OF(bool) is_binary;
	const char *namesake; // The path of one that has only the binary's name; or NULL.
};

static struct training *training_of(struct count_sink *sink)
{
	return (struct training *)sink;
}

static void *read_functions(void *binary)
{
	binary_read_functions(binary);
	return NULL;
}

// The collector has closed the descriptors that it was born with, so it opens the binary again.
static struct error *start(struct count_sink *sink)
{
	struct training *training = training_of(sink);
	bool needs_debug_info = pgo_format_needs_debug_info(training->output->format);
	struct error *error =
		binary_open(training->binary_path, needs_debug_info, &training->binary);
	training->is_reading =
		!error && needs_debug_info &&
		pthread_create(&training->reader, NULL, read_functions, training->binary) == 0;
	return error;
}

// Each image is compared with the binary only once.
static bool wants(struct count_sink *sink, const struct image *image)
{
	struct training *training = training_of(sink);
	uint32_t number = names_add_bytes(&training->images, &image, sizeof(image));
	if (number < training->is_binary.count)
		return training->is_binary.items[number];
	bool is_binary = image_has_same_code(image, training->binary->image);
	ARRAY_ADD(training->is_binary, is_binary);
	if (!is_binary &&
	    strcmp(text_base_name(image_path(image)), text_base_name(training->binary_path)) == 0)
		training->namesake = image_path(image);
	return is_binary;
}

static bool prepare(struct count_sink *sink, const struct image *image, uint64_t address)
{
	struct training *training = training_of(sink);
	if (!wants(sink, image))
		return true;
	training->is_reading =
		training->is_reading && pthread_tryjoin_np(training->reader, NULL) != 0;
	if (!training->is_reading)
		binary_prepare(training->binary, address);
	return !training->is_reading;
}

static void add(struct count_sink *sink, const struct count_batch *batch)
{
	batch_add_counts(batch, &training_of(sink)->counts);
}

static struct error *explain_idleness(const struct training *training)
{
	if (training->namesake)
		return error_new(
			"no code of %s ran, so no profile is written; the command used %s, "
			"which is another build, or was built during the run",
			training->binary_path, training->namesake);
	return error_new("no code of %s ran, so no profile is written; give a command that uses it",
			 training->binary_path);
}

static struct error *write_profile(struct count_sink *sink, int output_fd, bool others_live)
{
	struct training *training = training_of(sink);
	if (image_is_overwritten(training->binary->image))
		return error_new("%s was overwritten during the run, so no profile is written; "
				 "build it first",
				 training->binary_path);
	if (others_live)
		log_warning("some processes are still running, and their counts %s",
			    output_fd < 0 ? "are added to the profile as they end"
					  : "are left out");
	CLEANUP(traffic_free) struct traffic traffic = { 0 };
	exact_counts_to_traffic(&training->counts, &training->binary->code, &traffic);
	if (training->is_reading)
		pthread_join(training->reader, NULL);
	training->is_reading = false;
	if (!traffic.ranges.count)
		return others_live && output_fd < 0 ? NULL : explain_idleness(training);
	if (training->namesake)
		log_warning("the command also used %s, which is another build and is left out",
			    training->namesake);
	char digits[GROUPED_SIZE];
	CLEANUP(free_memory)
	char *origin = format_text("%s instructions of %s",
				   text_grouped(training->counts.instructions, digits),
				   training->binary_path);
	return pgo_output_write(training->output, output_fd, training->binary, &traffic, origin);
}

struct error *training_run(const char *binary_path, const struct pgo_output *output,
			   struct count_config config, char *const *command, int *status)
{
	struct training training = {
		.sink = { start, wants, prepare, add, write_profile },
		.binary_path = binary_path,
		.output = output,
	};
	CLEANUP(free_memory) char *pattern = file_name_as_pattern(output->path);
	config.output = pattern;
	config.sink = &training.sink;
	config.quiet = log_is_quiet();
	config.settings.trace_children = true;
	config.settings.ignore_client_requests = true;
	config.settings.collect_jumps_to_entry = true;
	// Only BOLT needs to know where the other jumps through a table go.
	config.settings.collect_jumps = output->format == FORMAT_BOLT;
	config_derive_settings(&config);
	return launch_count(&config, command, status);
}
