#include "profile/parts.h"

#include "base/text.h"

#include <string.h>

static struct part part_at(const struct profile *profile, uint32_t part)
{
	return part < profile->parts.count ? profile->parts.items[part] : (struct part){ 0 };
}

const char *parts_label(const struct profile *profile, uint32_t part)
{
	const char *trigger = profile_text(profile, part_at(profile, part).trigger);
	return text_after(trigger, "Client Request: ")
		       ?: text_after(trigger, "dump ") ?: text_after(trigger, "--dump-after=");
}

char *parts_title(const struct profile *profile, uint32_t part)
{
	struct part found = part_at(profile, part);
	const char *label = parts_label(profile, part);
	if (!label && found.trigger)
		label = profile_text(profile, found.trigger);
	return format_text("part %u%s%s", MAX(found.number, 1), label ? ": " : "", label ?: "");
}

// Samples have no command, but a thread is mostly named after its program.
char *parts_program(const struct profile *profile, uint32_t part)
{
	struct part found = part_at(profile, part);
	if (!found.command)
		return format_text("%s", profile_text(profile, found.thread_name));
	const char *command = profile_text(profile, found.command);
	CLEANUP(free_memory) char *program = copy_bytes(command, strcspn(command, " "));
	return format_text("%s", text_base_name(program));
}

char *parts_process_title(const struct profile *profile, uint32_t part)
{
	struct part found = part_at(profile, part);
	const char *command = profile_text(profile, found.command ?: found.thread_name);
	return found.pid ? format_text("process %u: %s", found.pid, command)
			 : format_text("process: %s", command);
}

char *parts_thread_title(const struct profile *profile, uint32_t part)
{
	struct part found = part_at(profile, part);
	struct text_stream stream;
	FILE *title = text_stream_open(&stream);
	if (found.thread)
		fprintf(title, "thread %u", found.thread);
	else
		fputs("all threads", title);
	if (found.pid)
		fprintf(title, " of %u", found.pid);
	if (found.thread_name) {
		fprintf(title, " (%s)", profile_text(profile, found.thread_name));
	} else if (found.command) {
		CLEANUP(free_memory) char *program = parts_program(profile, part);
		fprintf(title, " (%s)", program);
	}
	return text_stream_close(&stream);
}
