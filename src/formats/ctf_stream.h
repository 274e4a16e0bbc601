// The bytes of a CTF trace: its metadata, and files of events in packets.
#pragma once

#include "base/array.h"
#include "base/output_file.h"

// ctf_stream.c lists the fields of each.
enum ctf_event {
	CTF_ENTRY,
	CTF_EXIT,
	CTF_DUMP_START,
	CTF_DUMP_END,
	CTF_MODULE,
	CTF_BUILD_ID,
	CTF_FUNCTION,
	CTF_MARK,
	CTF_PAUSE,
	CTF_ARGUMENT,
};

// What every event carries.
struct ctf_context {
	uint32_t pid, tid;
	char name[17];
	uint64_t address;
} __attribute__((packed));

struct ctf_stream {
	struct output_file file;
	uint64_t number;
	char *packet; // The events that are not written yet.
	size_t size, capacity;
	uint64_t first_time, last_time;
};

// `epoch_offset` is the clock's zero, in nanoseconds since 1970.
struct error *ctf_write_metadata(const char *directory, uint64_t epoch_offset);

struct error *ctf_stream_open(const char *directory, uint64_t number, struct ctf_stream *out);
struct error *ctf_stream_close(struct ctf_stream *stream);

// Times must not go back. The event's fields follow.
void ctf_begin_event(struct ctf_stream *stream, enum ctf_event event, uint64_t time,
		     const struct ctf_context *context);
void ctf_put_byte(struct ctf_stream *stream, uint8_t byte);
void ctf_put_number(struct ctf_stream *stream, uint64_t number);
void ctf_put_text(struct ctf_stream *stream, const char *text);
