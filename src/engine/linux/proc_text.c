#include "engine/linux/proc_text.h"

#include "engine/cache/code_watch.h"
#include "engine/guest_memory.h"
#include "engine/linux/kernel_maps.h"
#include "engine/linux/memory_calls.h"
#include "engine/linux/signals.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <string.h>

#define MAPS_NAME_COLUMN 73
#define STAT_WORDS_BEFORE_SIZE 20 // After the command's name.

// An entry is either rewritten from the kernel's text, or lies in the program's memory.
struct proc_entry {
	const char *name;
	void (*rewrite)(const char *text, struct buffer *out);
	const uint64_t *start, *end;
};

static struct process_layout layout;

void proc_text_use_layout(const struct process_layout *given)
{
	layout = *given;
}

static void add_between(struct buffer *out, const char *start, const char *end)
{
	buffer_add(out, start, end - start);
}

static void add_line(struct buffer *out, const char *line)
{
	add_between(out, line, text_next_line(line));
}

// Fills the text from an earlier offset on to a width.
static void pad(struct buffer *out, size_t from, size_t width)
{
	while (out->size < from + width)
		buffer_add(out, " ", 1);
}

static void add_address(struct buffer *out, uint64_t address)
{
	for (uint64_t digit = 0x10000000; digit > MAX(address, 1); digit >>= 4)
		buffer_add(out, "0", 1);
	buffer_format(out, "%lx", address);
}

static const char *name_for(struct pages pages)
{
	struct pages heap = memory_calls_heap();
	if (pages.start < heap.end && pages.end > heap.start)
		return "[heap]";
	return mapping_at(pages.start)->flags & MAPPING_FIRST_STACK ? "[stack]" : NULL;
}

// `end` is past the details that smaps has under the line.
static void add_anonymous(struct buffer *out, const struct maps_line *line, struct pages pages,
			  const char *end)
{
	size_t start = out->size;
	add_address(out, pages.start);
	buffer_add(out, "-", 1);
	add_address(out, pages.end);
	const char *name = *line->name == '\n' ? name_for(pages) : NULL;
	if (name) {
		add_between(out, line->rest, line->name);
		pad(out, start, MAPS_NAME_COLUMN);
		buffer_add(out, name, strlen(name));
	}
	add_between(out, name ? line->name : line->rest, end);
}

// The kernel joins neighbours, so anonymous memory may be partly the program's, and partly not.
static void add_program_parts(struct buffer *out, const struct maps_line *line, const char *end)
{
	struct pages run = { 0 };
	FOR_EACH_MAPPING(mapping, line->start, line->end) {
		if (run.end && mapping->start != run.end)
			add_anonymous(out, line, run, end);
		if (!run.end || mapping->start != run.end)
			run.start = MAX(mapping->start, line->start);
		run.end = MIN(mapping->end, line->end);
	}
	if (run.end)
		add_anonymous(out, line, run, end);
}

static bool is_kernels_own(const char *name)
{
	return text_after(name, "[v") || text_after(name, "/[aio]");
}

static void rewrite_maps(const char *text, struct buffer *out)
{
	struct maps_line line, next;
	for (const char *end; kernel_maps_parse(text, &line); text = end) {
		for (end = text_next_line(text); *end && !kernel_maps_parse(end, &next);)
			end = text_next_line(end);
		const struct mapping *first = mapping_from(line.start);
		if (is_kernels_own(line.name) || (line.inode && first && first->start < line.end))
			add_between(out, text, end);
		else
			add_program_parts(out, &line, end);
	}
}

static void rewrite_numa_maps(const char *text, struct buffer *out)
{
	for (; *text; text = text_next_line(text))
		if (mapping_at(text_hexadecimal(&(const char *){ text })))
			add_line(out, text);
}

static void add_size(struct buffer *out, const char *label, uint64_t bytes)
{
	char number[24];
	size_t length = text_format(number, sizeof(number), "%lu", bytes / 1024);
	buffer_format(out, "%s\t", label);
	pad(out, out->size, 8 - MIN(length, 8));
	buffer_format(out, "%s kB\n", number);
}

static void add_signals(struct buffer *out, const char *label, bool are_ignored)
{
	uint64_t set = signals_with_action(thread_current(), are_ignored);
	buffer_format(out, "%s\t", label);
	add_address(out, set >> 32);
	add_address(out, (uint32_t)set);
	buffer_add(out, "\n", 1);
}

static void rewrite_status(const char *text, struct buffer *out)
{
	for (; *text; text = text_next_line(text)) {
		if (text_after(text, "VmPeak:"))
			add_size(out,
				 "VmPeak:", mapping_table_peak() + mappings_first_stack_size());
		else if (text_after(text, "VmSize:"))
			add_size(out, "VmSize:", mappings_total_size());
		else if (text_after(text, "VmData:"))
			add_size(out, "VmData:", mapping_table_totals().data);
		else if (text_after(text, "SigIgn:"))
			add_signals(out, "SigIgn:", true);
		else if (text_after(text, "SigCgt:"))
			add_signals(out, "SigCgt:", false);
		else
			add_line(out, text);
	}
}

// Copies so many words, puts the number in place of the next, and returns what follows that.
static const char *replace_word(struct buffer *out, const char *text, unsigned kept,
				uint64_t number)
{
	const char *word = text_skip_words(text, kept);
	add_between(out, text, word);
	buffer_format(out, "%lu", number);
	text_number(&word);
	return word;
}

static void rewrite_statm(const char *text, struct buffer *out)
{
	text = replace_word(out, text, 0, mappings_total_size() / PAGE_SIZE);
	text = replace_word(out, text, 4,
			    (mapping_table_totals().data + mappings_first_stack_size()) /
				    PAGE_SIZE);
	add_line(out, text);
}

static void rewrite_stat(const char *text, struct buffer *out)
{
	// The command's name may hold any character.
	const char *rest = text + strlen(text);
	while (rest > text && rest[-1] != ')')
		rest--;
	add_between(out, text, rest);
	add_line(out, replace_word(out, rest, STAT_WORDS_BEFORE_SIZE, mappings_total_size()));
}

static void add_limit(struct buffer *out, const char *line, struct rlimit limit)
{
	enum {
		LABEL_WIDTH = 26,
		VALUE_WIDTH = 21
	};
	buffer_add(out, line, LABEL_WIDTH);
	const uint64_t values[] = { limit.rlim_cur, limit.rlim_max };
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		size_t start = out->size;
		if (values[i] == RLIM_INFINITY)
			buffer_format(out, "unlimited");
		else
			buffer_format(out, "%lu", values[i]);
		pad(out, start, VALUE_WIDTH);
	}
	add_line(out, text_skip_words(line + LABEL_WIDTH, 2));
}

static void rewrite_limits(const char *text, struct buffer *out)
{
	const struct memory_limits *limits = thread_current()->limits;
	for (; *text; text = text_next_line(text)) {
		if (text_after(text, "Max address space"))
			add_limit(out, text, limits->address_space);
		else if (text_after(text, "Max data size"))
			add_limit(out, text, limits->data);
		else
			add_line(out, text);
	}
}

static const struct proc_entry entries[] = {
	{ "maps", rewrite_maps },
	{ "smaps", rewrite_maps },
	{ "numa_maps", rewrite_numa_maps },
	{ "status", rewrite_status },
	{ "statm", rewrite_statm },
	{ "stat", rewrite_stat },
	{ "limits", rewrite_limits },
	{ "cmdline", NULL, &layout.arguments, &layout.environment },
	{ "environ", NULL, &layout.environment, &layout.environment_end },
	{ "auxv", NULL, &layout.auxv, &layout.auxv_end },
};

const struct proc_entry *proc_text_entry(const char *name)
{
	for (const struct proc_entry *entry = entries; entry < entries + COUNT_OF(entries); entry++)
		if (strcmp(entry->name, name) == 0 && (entry->rewrite || *entry->start))
			return entry;
	return NULL;
}

static long add_memory(struct buffer *out, uint64_t start, uint64_t end)
{
	char part[256];
	for (size_t size; (size = MIN(end - start, sizeof(part))); start += size) {
		if (guest_read(part, start, size))
			return -EFAULT;
		buffer_add(out, part, size);
	}
	return 0;
}

long proc_text_make(const struct proc_entry *entry, int fd, struct buffer *out)
{
	if (!entry->rewrite)
		return add_memory(out, *entry->start, *entry->end);
	if (entry->rewrite == rewrite_maps)
		watch_release_all();
	struct buffer kernels = { 0 };
	long result = buffer_read(&kernels, fd);
	if (result == 0 && kernels.size)
		entry->rewrite(kernels.text, out);
	buffer_free(&kernels);
	return result;
}
