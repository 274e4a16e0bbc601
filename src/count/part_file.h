// Names and writes the file of one part of a profile.
#pragma once

#include "count/account.h"

struct part_request {
	const char *trigger;
	const char *ending; // NULL if the program goes on.
	bool is_numbered;
	bool is_provisional; // It has a file of its own even with combined dumps.
	bool killed;
};

// `thread` is 0 if threads are not separate. Returns the file's name in *path, also if it could not
// be written.
struct error *part_file_write(struct account *account, const struct part_request *request,
			      const struct profile *profile, unsigned thread, char **path);
