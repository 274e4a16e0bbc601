// Where the processes of a perf recording had the binary mapped, from its mmap and fork events.
#pragma once

#include "base/names.h"
#include "pgo/address_space.h"
#include "pgo/binary.h"
#include "pgo/traffic.h"

struct mmap_event {
	uint32_t pid, tid;
	uint64_t start, size, offset;
	const char *build_id; // Or NULL.
	const char *path;
};

struct recorded_maps {
	const struct binary *binary;
	const char *mapped_as; // The binary's name in the recording, if the user gave one; or NULL.
	char *real_path;

	// The binary's mappings in all processes. They serve where a sample's own process is not
	// known, or has no known mapping at an address, as after a fork that was not recorded.
	address_space of_binary;
	ARRAY_OF(struct mapping) of_other_files;

	struct names task_ids;
	ARRAY_OF(uint32_t) process_of_task;
	ARRAY_OF(address_space) processes;

	struct names files;
	ARRAY_OF(bool) file_has_same_id;
	bool has_binary, has_other_build;
};

void recorded_maps_start(struct recorded_maps *maps, const struct binary *binary,
			 const char *mapped_as);
void recorded_maps_free(struct recorded_maps *maps);

// For an executable mapping.
void recorded_maps_add(struct recorded_maps *maps, const struct mmap_event *event);
void recorded_maps_fork(struct recorded_maps *maps, uint32_t pid, uint32_t tid,
			uint32_t parent_pid);

// For a process id or a thread id; NULL if it is not known. Valid until the next event.
const address_space *recorded_maps_process(const struct recorded_maps *maps, uint32_t id);

// The binary's link-time address, or EXTERNAL. `process` may be NULL.
static inline uint64_t recorded_maps_translate(const struct recorded_maps *maps,
					       const address_space *process, uint64_t address)
{
	const struct mapping *mapping =
		process ? address_space_find(process, address, address + 1) : NULL;
	mapping = mapping ?: address_space_find(&maps->of_binary, address, address + 1);
	return mapping && mapping->is_of_binary ? address - mapping->bias : EXTERNAL;
}

// Fails if the recording, which is called `name`, does not say where the binary was.
struct error *recorded_maps_check(const struct recorded_maps *maps, const char *name);

// Whether some process had other code where another had the binary.
bool recorded_maps_collide(const struct recorded_maps *maps);
