#include "trace/collector.h"

#include "base/log.h"
#include "base/text.h"
#include "launch/clients.h"
#include "launch/daemon.h"
#include "runtime/lock.h"
#include "trace/channel.h"
#include "trace/drain.h"
#include "trace/steering.h"
#include "trace/translated.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MILLISECOND 1000000ul
#define BUSY_SLEEP (MILLISECOND / 2)
#define TICK (5 * MILLISECOND)

// A killed collector loses no more than this of a quiet thread.
#define CUT_INTERVAL (1000 * MILLISECOND)

// How long a child that outlives the program has to make its first call, or to end.
#define GRACE (300 * MILLISECOND)

// The program must not wait while a snapshot is written.
#define CHUNKS_IN_A_ROUND 2

struct collector {
	const struct trace_job *job;
	struct drain drain;
	struct archive *archive;
	struct catalog *catalog;
	struct trace_steering steering;
	uint64_t last_tick, last_cut, program_end;
};

static void announce(const struct trace_job *job, enum collector_stage stage)
{
	job->status->stage = stage;
	futex_wake_all(&job->status->stage);
}

static void describe_run(struct collector *collector)
{
	const struct trace_config *config = collector->job->config;
	const struct trace_clock *clock = &collector->drain.recording.clock;
	struct trace_run *run = &collector->catalog->run;
	run->epoch_start = clock->epoch_start;
	run->monotonic_start = clock->monotonic_start;
	run->min_time = config->min_time;
	run->flight_size = config->flight_size;
	run->flags = (config->translate ? TRACED_BY_TRANSLATOR : 0) |
		     (config->only.count || config->skip.count ? TRACED_SOME_FUNCTIONS : 0) |
		     (collector->drain.switches.buffers.count ? TRACED_SWITCHES : 0);
}

static char *join_words(char *const *words)
{
	struct text_stream line;
	FILE *out = text_stream_open(&line);
	for (char *const *word = words; *word; word++)
		fprintf(out, "%s%s", word == words ? "" : " ", *word);
	return text_stream_close(&line);
}

static struct error *start(struct collector *collector)
{
	const struct trace_job *job = collector->job;
	struct drain *drain = &collector->drain;
	collector->archive = &drain->recording.lanes.archive;
	collector->catalog = &collector->archive->writer.source.catalog;
	CLEANUP(free_memory) char *command_line = join_words(job->command);
	struct error *error = writer_start(&collector->archive->writer, DAEMON_OUTPUT_FD,
					   job->config->output, command_line);
	if (!error && job->config->translate)
		error = translated_start_serving(job);
	if (error)
		return error;
	daemon_hold_life(&job->channel->collector_life);
	drain_init(drain, job->config, job->channel);
	clock_start(&drain->recording.clock, job->channel->uses_system_clock);
	if (job->config->context_switches &&
	    (error = switches_open(&drain->switches, job->program)))
		catalog_note(collector->catalog,
			     format_text("Waiting cannot be told from working: the kernel did not "
					 "show context switches (%s).",
					 error_text(error)));
	error_free(error);
	describe_run(collector);
	trace_steering_start(&collector->steering, drain, job->waiter, job->program);
	daemon_yield_to_program();
	return writer_save_catalog(&collector->archive->writer);
}

static void tick(struct collector *collector)
{
	struct drain *drain = &collector->drain;
	struct archive *archive = collector->archive;
	collector->last_tick = drain->time;
	collector->catalog->run.call_cost =
		(__int128)collector->job->channel->call_cost * drain->recording.clock.scale >>
		CLOCK_SHIFT;
	drain_check_threads(drain, false);
	trace_steering_poll(&collector->steering);
	if (drain->time - collector->last_cut < CUT_INTERVAL)
		return;
	collector->last_cut = drain->time;
	drain_cut(drain, false);
	if (!collector->job->config->flight_size)
		archive->failure = archive->failure ?: writer_save_catalog(&archive->writer);
}

// Returns whether there is more to record.
static bool follow_program_end(struct collector *collector)
{
	const struct trace_job *job = collector->job;
	struct drain *drain = &collector->drain;
	if (!job->status->has_ended && getppid() == job->waiter)
		return true;
	collector->program_end = collector->program_end ?: drain->time;
	if (job->status->has_ended && !job->status->has_descendants)
		return false;
	if (drain->time - collector->program_end < GRACE)
		return true;
	if (job->status->stage == COLLECTOR_RECORDING)
		drain_check_threads(drain, true);
	if (!drain_has_running_calls(drain))
		return false;
	if (job->status->stage == COLLECTOR_RECORDING) {
		drain_cut(drain, false);
		daemon_release(STDERR_FILENO);
		announce(job, COLLECTOR_LINGERING);
	}
	return true;
}

static void record(struct collector *collector)
{
	_Atomic uint32_t *doorbell = &collector->job->channel->doorbell;
	for (;;) {
		uint32_t rung = *doorbell;
		bool is_busy = drain_round(&collector->drain) > 0;
		bool is_writing = archive_write(collector->archive, CHUNKS_IN_A_ROUND);
		if (collector->drain.time - collector->last_tick >= TICK)
			tick(collector);
		if (collector->archive->failure || !follow_program_end(collector))
			return;
		if (!is_writing)
			futex_wait(doorbell, rung,
				   &(struct timespec){ .tv_nsec = is_busy ? BUSY_SLEEP : TICK });
	}
}

static char *reason_of_end(const struct trace_status *status)
{
	if (status->has_ended && !WIFSIGNALED(status->wait_status))
		return format_text("exit");
	const char *name = status->has_ended ? sigabbrev_np(WTERMSIG(status->wait_status)) : "KILL";
	return name ? format_text("killed by SIG%s", name)
		    : format_text("killed by signal %d", WTERMSIG(status->wait_status));
}

static void warn_and_note(struct collector *collector, char *sentence)
{
	log_warning("%s", sentence);
	catalog_note(collector->catalog, sentence);
}

static void note_outcome(struct collector *collector)
{
	const struct trace_job *job = collector->job;
	char number[GROUPED_SIZE];
	if (collector->archive->refused_snapshots)
		warn_and_note(
			collector,
			format_text("Snapshots not saved after the first %lu (see "
				    "--max-snapshots): %s.",
				    job->config->most_snapshots,
				    text_grouped(collector->archive->refused_snapshots, number)));
	if (collector->catalog->run.lost_events)
		log_warning("%s events were lost%s",
			    text_grouped(collector->catalog->run.lost_events, number),
			    job->config->drops_when_full ? " (see --when-full)" : "");
	if (job->channel->lacks_rseq)
		log_note("the system offers no restartable sequences, which made the hooks slow");
	if (!collector->catalog->tracks.count && !job->status->has_failed_to_start)
		warn_and_note(collector,
			      format_text("No calls were recorded: %s.",
					  job->channel->ring_count
						  ? "none of the chosen functions ran"
						  : "no code with everycall's hooks ran"));
	if (job->status->stage == COLLECTOR_RECORDING && job->status->has_descendants &&
	    collector->drain.time - collector->program_end >= GRACE)
		log_note("processes that the program left running are no longer traced");
}

static struct error *finish(struct collector *collector)
{
	struct drain *drain = &collector->drain;
	struct archive *archive = collector->archive;
	drain_check_threads(drain, true);
	drain_round(drain);
	tick(collector);
	drain_end_threads(drain);
	if (collector->job->config->flight_size)
		archive_snapshot(archive,
				 (struct trace_snapshot){ drain->time,
							  reason_of_end(collector->job->status) });
	archive_write(archive, SIZE_MAX);
	trace_steering_stop(&collector->steering);
	if (archive->failure)
		return archive->failure;
	struct sites *sites = &drain->recording.lanes.sites;
	modules_find_sources(&sites->modules);
	if (!collector->job->config->translate && modules_are_partly_hooked(&sites->modules))
		collector->catalog->run.flags |= TRACED_SOME_FUNCTIONS;
	sites_report_patterns(sites);
	note_outcome(collector);
	if (collector->job->status->has_ended)
		collector->catalog->run.ending = collector->job->status->wait_status + 1;
	return writer_finish(&archive->writer);
}

// Its memory goes with the process.
void trace_collector_run(const struct trace_job *job)
{
	static struct collector collector;
	collector.job = job;
	daemon_detach("everycall-coll", STDERR_FILENO, job->output_fd);
	struct error *error = start(&collector);
	if (!error) {
		announce(job, COLLECTOR_RECORDING);
		record(&collector);
		error = finish(&collector);
	}
	if (error)
		log_error(error);
	daemon_release(STDERR_FILENO);
	daemon_release(DAEMON_OUTPUT_FD);
	channel_end_life(job->channel);
	announce(job, error ? COLLECTOR_FAILED : COLLECTOR_FINISHED);
	// A translated process that is no longer traced still needs its plans.
	if (!job->status->has_ended || job->status->has_descendants)
		clients_wait_for_all();
	_exit(0);
}
