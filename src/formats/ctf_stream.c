#include "formats/ctf_stream.h"

#include <inttypes.h>
#include <string.h>

#define PACKET_MAGIC 0xc1fc1fc1
#define PACKET_SIZE (256 << 10)
#define NANOSECONDS 1000000000

// Readers drop one leading underscore from a field's name.
static const struct {
	const char *name, *fields;
} events[] = {
	[CTF_ENTRY] = { "lttng_ust_cyg_profile_fast:func_entry", "address _addr;" },
	[CTF_EXIT] = { "lttng_ust_cyg_profile_fast:func_exit", "" },
	[CTF_DUMP_START] = { "lttng_ust_statedump:start", "" },
	[CTF_DUMP_END] = { "lttng_ust_statedump:end", "" },
	[CTF_MODULE] = { "lttng_ust_statedump:bin_info",
			 "address _baddr; u64 _memsz; string _path; u8 _is_pic; u8 _has_build_id; "
			 "u8 _has_debug_link;" },
	[CTF_BUILD_ID] = { "lttng_ust_statedump:build_id", "address _baddr; u64 __build_id_length; "
							   "hex8 _build_id[__build_id_length];" },
	[CTF_FUNCTION] = { "everycall:function", "address _addr; string _name;" },
	[CTF_MARK] = { "everycall:mark", "string _text;" },
	[CTF_PAUSE] = { "everycall:pause", "string _kind; u64 _duration;" },
	[CTF_ARGUMENT] = { "everycall:argument", "string _name; string _value;" },
};

static const char metadata[] =
	"/* CTF 1.8 */\n\n"
	"typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
	"typealias integer { size = 8; align = 8; signed = false; base = 16; } := hex8;\n"
	"typealias integer { size = 8; align = 8; signed = true; encoding = UTF8; } := letter;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := i32;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
	"typealias integer { size = 64; align = 8; signed = false; base = 16; } := address;\n\n"
	"trace {\n"
	"\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n"
	"\tpacket.header := struct { u32 magic; u32 stream_id; u64 stream_instance_id; };\n"
	"};\n\n"
	"env {\n"
	"\tdomain = \"ust\";\n\ttracer_name = \"lttng-ust\";\n"
	"\ttracer_major = 2;\n\ttracer_minor = 13;\n"
	"\texported_by = \"everycall " EVERYCALL_VERSION "\";\n"
	"};\n\n"
	"clock {\n"
	"\tname = \"monotonic\";\n\tfreq = 1000000000;\n"
	"\toffset_s = %" PRIu64 ";\n\toffset = %" PRIu64 ";\n"
	"};\n\n"
	"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } "
	":= time;\n\n"
	"stream {\n"
	"\tid = 0;\n"
	"\tpacket.context := struct { time timestamp_begin; time timestamp_end; u64 content_size; "
	"u64 packet_size; };\n"
	"\tevent.header := struct { u8 id; time timestamp; };\n"
	"\tevent.context := struct { i32 _vpid; i32 _vtid; letter _procname[17]; address _ip; };\n"
	"};\n";

struct packet_start {
	uint32_t magic, stream_class;
	uint64_t stream, first_time, last_time, content_bits, packet_bits;
};

struct error *ctf_write_metadata(const char *directory, uint64_t epoch_offset)
{
	CLEANUP(free_memory) char *path = format_text("%s/metadata", directory);
	struct output_file file;
	struct error *error = output_open(path, &file);
	if (error)
		return error;
	fprintf(file.stream, metadata, epoch_offset / NANOSECONDS, epoch_offset % NANOSECONDS);
	for (size_t id = 0; id < COUNT_OF(events); id++)
		fprintf(file.stream,
			"\nevent {\n\tname = \"%s\";\n\tid = %zu;\n\tstream_id = 0;\n"
			"\tfields := struct { %s };\n};\n",
			events[id].name, id, events[id].fields);
	return output_close(&file);
}

struct error *ctf_stream_open(const char *directory, uint64_t number, struct ctf_stream *out)
{
	CLEANUP(free_memory) char *path = format_text("%s/everycall_%" PRIu64, directory, number);
	*out = (struct ctf_stream){ .number = number };
	return output_open(path, &out->file);
}

static void end_packet(struct ctf_stream *stream)
{
	if (!stream->size)
		return;
	uint64_t bits = 8 * (sizeof(struct packet_start) + stream->size);
	struct packet_start start = {
		PACKET_MAGIC, 0, stream->number, stream->first_time, stream->last_time, bits, bits
	};
	fwrite(&start, sizeof(start), 1, stream->file.stream);
	fwrite(stream->packet, 1, stream->size, stream->file.stream);
	stream->size = 0;
}

struct error *ctf_stream_close(struct ctf_stream *stream)
{
	end_packet(stream);
	free(stream->packet);
	return output_close(&stream->file);
}

static void put(struct ctf_stream *stream, const void *bytes, size_t size)
{
	if (stream->size + size > stream->capacity) {
		stream->capacity = 2 * (stream->size + size);
		stream->packet = reallocate(stream->packet, stream->capacity, 1);
	}
	memcpy(stream->packet + stream->size, bytes, size);
	stream->size += size;
}

void ctf_begin_event(struct ctf_stream *stream, enum ctf_event event, uint64_t time,
		     const struct ctf_context *context)
{
	if (stream->size >= PACKET_SIZE)
		end_packet(stream);
	if (!stream->size)
		stream->first_time = time;
	stream->last_time = time;
	ctf_put_byte(stream, event);
	ctf_put_number(stream, time);
	put(stream, context, sizeof(*context));
}

void ctf_put_byte(struct ctf_stream *stream, uint8_t byte)
{
	put(stream, &byte, sizeof(byte));
}

void ctf_put_number(struct ctf_stream *stream, uint64_t number)
{
	put(stream, &number, sizeof(number));
}

void ctf_put_text(struct ctf_stream *stream, const char *text)
{
	put(stream, text, strlen(text) + 1);
}
