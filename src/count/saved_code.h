// Keeps the files of translated code that engines save and restore (engine/cache/saved_code.h).
#pragma once

#include "base/disk_cache.h"
#include "count/config.h"
#include "count/tally.h"
#include "launch/client.h"

// What one client has to do with saved code. A zeroed one has nothing.
struct saved_code {
	struct cache_entry entry;

	// Of fragments that were restored: how many there are, and how many were seen to run.
	uint32_t restored, used;
	uint32_t added; // The fragments of files that the process has had to translate.
};

// Whether the options leave translated code independent of all but the program.
bool saved_code_suits(const struct count_config *config);

// These answer the requests of their names.
enum saved_code_answer saved_code_find(struct saved_code *code, struct client *client);
bool saved_code_begin_saving(struct saved_code *code, const struct client *client);
void saved_code_end_saving(struct saved_code *code, const struct client *client);

// Follows the answer to REQUEST_FIND_CODE.
void saved_code_restore_tables(struct saved_code *code, struct session *session);

void saved_code_note_use(struct saved_code *code, const struct session *session,
			 const struct tally *tally);

// Discards a file that has fitted the process badly, so that the next one saves a better one.
void saved_code_close(struct saved_code *code);
