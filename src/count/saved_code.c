#include "count/saved_code.h"

#include "base/text.h"
#include "channel/session_tables.h"
#include "launch/plan.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// With more, a file would be over a quarter of the directory's limit.
#define MOST_FRAGMENTS 600000
#define MOST_SIMULATED_FRAGMENTS 250000

// Of those that change the counts. Any other shapes the code in ways that no file's key holds.
#define SUITABLE_OPTIONS \
	"--trace-children*,--demangle*,--cache-sim*,--I1=*,--D1=*,--LL=*,--branch-sim*,--cycle*"

// A file is replaced when so many processes of a run in a row have had little use for it.
#define MOST_LOOSE_FITS 3

// A file holds what the engine has written, the rows of the session's tables, and this.
struct summary {
	uint32_t objects, fragments;
	uint64_t table_sizes[CODE_TABLES];
};

// How one file has fitted the processes of this run.
struct record {
	uint64_t name;
	unsigned loose_fits;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct record) records;

bool saved_code_suits(const struct count_config *config)
{
	ARRAY_FOR_EACH(option, config->recorded_options)
		if (!text_matches_any(SUITABLE_OPTIONS, *option))
			return false;
	return config->dialect == DIALECT_OWN && !config->sink && !config->settings.collect_jumps &&
	       !config->settings.counts_heap;
}

// Returns false if the program's code cannot be saved.
static bool find_key(const struct client *client, uint64_t *key)
{
	const struct session_settings *settings = client->service->settings;
	struct stat engine;
	if (client->images.count < 2 || stat(settings->engine_path, &engine) != 0)
		return false;
	struct file_version version = file_version_of(&engine);
	const char *lacking = process_variable(client->process, HOST_LACKS_VARIABLE) ?: "";
	uint64_t numbers[] = { client->shared.session->mailbox.saved_code.engine_address,
			       settings->hot_calls, settings->code_cache_size,
			       settings->most_stacks, settings->stacks_have_sites };
	*key = disk_cache_hash(disk_cache_hash(0, &version, sizeof(version)), numbers,
			       sizeof(numbers));
	*key = disk_cache_hash(*key, &settings->simulation, sizeof(settings->simulation));
	*key = disk_cache_hash(*key, lacking, strlen(lacking));
	for (size_t i = 1; i < client->images.count; i++) {
		uint64_t fingerprint = image_fingerprint(client->images.items[i]);
		*key = disk_cache_hash(*key, &fingerprint, sizeof(fingerprint));
	}
	return true;
}

static void name_in_mailbox(const struct client *client, const char *path,
			    const struct stat *status)
{
	struct mailbox *mailbox = &client->shared.session->mailbox;
	snprintf(mailbox->text, sizeof(mailbox->text), "%s", path);
	mailbox->saved_code.device = status->st_dev;
	mailbox->saved_code.inode = status->st_ino;
}

static struct summary summary_of(const struct cache_entry *entry)
{
	struct summary summary;
	memcpy(&summary, (const char *)entry->bytes + entry->size - sizeof(summary),
	       sizeof(summary));
	return summary;
}

enum saved_code_answer saved_code_find(struct saved_code *code, struct client *client)
{
	struct cache_entry *entry = &code->entry;
	if (entry->path || !client->service->settings->reuses_code ||
	    !find_key(client, &client->code_key))
		return SAVED_CODE_NONE;
	*entry = disk_cache_find("code", client->code_key);
	if (entry->state != CACHE_FOUND)
		return entry->state == CACHE_WANTED ? SAVED_CODE_WANTED : SAVED_CODE_NONE;
	struct summary summary = summary_of(entry);
	plan_expect_objects(client, summary.objects);
	code->restored = summary.fragments;
	name_in_mailbox(client, entry->path, &entry->status);
	return SAVED_CODE_FOUND;
}

void saved_code_restore_tables(struct saved_code *code, struct session *session)
{
	if (!code->entry.bytes)
		return;
	struct summary summary = summary_of(&code->entry);
	struct code_tables tables = session_code_tables(session);
	const char *saved = (const char *)code->entry.bytes + code->entry.size - sizeof(summary);
	for (size_t i = CODE_TABLES; i--;) {
		char *rows = tables.items[i].rows;
		size_t size = summary.table_sizes[i], before = (uintptr_t)rows % getpagesize();
		saved -= size;
		madvise(rows - before, before + size, MADV_POPULATE_WRITE);
		memcpy(rows, saved, size);
	}
	disk_cache_unmap(&code->entry);
}

// Generated code is not kept, but its rows are.
static bool is_worth_saving(const struct session *session)
{
	bool simulates = simulation_is_wanted(&session->settings.simulation);
	uint32_t most = simulates ? MOST_SIMULATED_FRAGMENTS : MOST_FRAGMENTS;
	uint32_t count = MIN(session->count.fragments, MAX_FRAGMENTS), generated = 0;
	for (uint32_t i = 1; i < count; i++)
		generated += !session->fragments[i].object;
	return count <= most && generated < count / 2;
}

bool saved_code_begin_saving(struct saved_code *code, const struct client *client)
{
	const struct session *session = client->shared.session;
	if (!client->code_key || !is_worth_saving(session))
		return false;
	// Another process may have been quicker, and then only much more code replaces its own.
	disk_cache_close(&code->entry);
	code->entry = disk_cache_find("code", client->code_key);
	if (code->entry.state == CACHE_FOUND &&
	    summary_of(&code->entry).fragments < session->count.fragments / 4 * 3)
		disk_cache_discard(&code->entry);
	if (!disk_cache_begin(&code->entry))
		return false;
	name_in_mailbox(client, code->entry.temporary, &code->entry.status);
	return true;
}

static bool append_tables(const char *path, const struct session *session, struct summary *summary)
{
	FILE *out = fopen(path, "ae");
	if (!out)
		return false;
	struct code_tables tables = session_code_tables(session);
	for (size_t i = 0; i < CODE_TABLES; i++) {
		summary->table_sizes[i] = tables.items[i].size;
		fwrite(tables.items[i].rows, 1, tables.items[i].size, out);
	}
	bool has_failed = ferror(out);
	return fclose(out) == 0 && !has_failed;
}

void saved_code_end_saving(struct saved_code *code, const struct client *client)
{
	const struct session *session = client->shared.session;
	struct summary summary = { client->images.count, session->count.fragments };
	if (session->mailbox.saved_code.is_written && code->entry.temporary &&
	    append_tables(code->entry.temporary, session, &summary))
		disk_cache_finish(&code->entry, &summary, sizeof(summary));
	disk_cache_close(&code->entry);
}

void saved_code_note_use(struct saved_code *code, const struct session *session,
			 const struct tally *tally)
{
	uint32_t used = 0, added = 0;
	for (uint32_t i = 1; code->restored && i < session->count.fragments; i++) {
		const struct fragment *fragment = &session->fragments[i];
		if (i >= code->restored)
			added += fragment->object != 0;
		else
			used += tally_has_run(tally, i);
	}
	code->used = MAX(code->used, used);
	code->added = MAX(code->added, added);
}

// Returns whether this is the loose fit that ends the file. That happens once in a run, since a
// program's processes may just differ.
static bool count_fit(uint64_t name, bool is_loose)
{
	pthread_mutex_lock(&lock);
	struct record *record = NULL;
	ARRAY_FOR_EACH(other, records)
		if (other->name == name)
			record = other;
	if (!record) {
		ARRAY_ADD(records, { name });
		record = &records.items[records.count - 1];
	}
	if (is_loose || record->loose_fits < MOST_LOOSE_FITS)
		record->loose_fits = is_loose ? record->loose_fits + 1 : 0;
	bool is_last = is_loose && record->loose_fits == MOST_LOOSE_FITS;
	pthread_mutex_unlock(&lock);
	return is_last;
}

// Restoring a fragment takes about a fifth of the time of translating it. So one process has lost
// by a file of which it has used less, and several lose by far better ones.
static bool fits_badly(const struct saved_code *code)
{
	return code->added > code->used ||
	       (code->used && (code->used < code->restored / 5 ||
			       count_fit(code->entry.name, code->used < code->restored / 3 * 2)));
}

void saved_code_close(struct saved_code *code)
{
	if (fits_badly(code))
		disk_cache_discard(&code->entry);
	disk_cache_close(&code->entry);
	*code = (struct saved_code){ 0 };
}
