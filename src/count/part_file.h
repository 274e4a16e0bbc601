// Names and writes the file of one part of a profile.
#pragma once

#include "count/dump.h"

// Returns the file's name in *path, also if it could not be written.
struct error *part_file_write(const struct account *account, const struct dump_request *request,
			      const struct profile *profile, unsigned thread, char **path);
