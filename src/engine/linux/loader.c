#include "engine/linux/loader.h"

#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/linux/code_object.h"
#include "engine/linux/memory_calls.h"
#include "engine/linux/proc_self.h"
#include "engine/linux/program_file.h"
#include "engine/repeatable/fixed_random.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <string.h>
#include <sys/mman.h>

#define FIRST_STACK_SIZE (132ul << 10)
#define ROOM_FOR_WORDS (8ul << 20) // The kernel allows 6 MiB for them and their text.
#define RANDOM_SIZE 16
#define MOST_AUXV_ENTRIES 64

struct image {
	uint64_t bias, entry, headers, end;
	bool executable_stack;
};

uint64_t loader_auxv_value(const Elf64_auxv_t *auxv, uint64_t type)
{
	while (auxv->a_type != AT_NULL && auxv->a_type != type)
		auxv++;
	return auxv->a_un.a_val;
}

const char *loader_variable(const struct invocation *invocation, const char *name)
{
	for (char **entry = invocation->environment; *entry; entry++) {
		const char *rest = text_after(*entry + 1, name);
		if (rest && *rest == '=')
			return rest + 1;
	}
	return "";
}

static uint64_t must_map(uint64_t address, uint64_t size, int protection, int flags, int fd,
			 uint64_t offset)
{
	long start = memory_calls_map(address, size, protection, MAP_PRIVATE | flags, fd, offset);
	if (syscall_failed(start))
		fail_with(STATUS_CANNOT_RUN, "cannot map %lu bytes of the program at 0x%lx: %s",
			  size, address, text_of_error(start));
	return start;
}

static void map_segment(const struct elf_file *elf, const Elf64_Phdr *segment, uint64_t bias)
{
	int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
			 (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			 (segment->p_flags & PF_X ? PROT_EXEC : 0);
	uint64_t start = segment->p_vaddr + bias, page = align_down(start, PAGE_SIZE);
	uint64_t file_end = start + segment->p_filesz, mapped_end = page;
	uint64_t end = align_up(start + segment->p_memsz, PAGE_SIZE);
	if (segment->p_filesz) {
		mapped_end = align_up(file_end, PAGE_SIZE);
		must_map(page, mapped_end - page, protection, MAP_FIXED, elf->fd,
			 segment->p_offset - (start - page));
		if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
			memset((void *)file_end, 0, mapped_end - file_end);
	}
	if (end > mapped_end)
		must_map(mapped_end, end - mapped_end, protection, MAP_FIXED | MAP_ANONYMOUS, -1,
			 0);
}

static struct image map_image(const struct elf_file *elf)
{
	const Elf64_Phdr *first = elf->segments, *last = first + elf->header.e_phnum;
	uint64_t low = UINT64_MAX, high = 0, unit = PAGE_SIZE;
	for (const Elf64_Phdr *segment = first; segment < last; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		low = MIN(low, align_down(segment->p_vaddr, PAGE_SIZE));
		high = MAX(high, align_up(segment->p_vaddr + segment->p_memsz, PAGE_SIZE));
		if (!(segment->p_align & (segment->p_align - 1)))
			unit = MAX(unit, segment->p_align);
	}

	struct image image = { 0 };
	if (elf->header.e_type == ET_DYN)
		image.bias = align_up(
			mapping_table_suggest(high - low + unit - PAGE_SIZE, true) - low, unit);
	// Segments replace what is there, so first make sure that nothing is.
	must_map(low + image.bias, high - low, PROT_NONE,
		 MAP_FIXED_NOREPLACE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	memory_calls_unmap(low + image.bias, high - low);
	for (const Elf64_Phdr *segment = first; segment < last; segment++) {
		if (segment->p_type == PT_GNU_STACK)
			image.executable_stack = segment->p_flags & PF_X;
		if (segment->p_type != PT_LOAD)
			continue;
		map_segment(elf, segment, image.bias);
		if (elf->header.e_phoff - segment->p_offset < segment->p_filesz)
			image.headers = image.bias + segment->p_vaddr + elf->header.e_phoff -
					segment->p_offset;
	}
	image.entry = elf->header.e_entry + image.bias;
	image.end = high + image.bias;
	return image;
}

static size_t count_words(char *const *words, size_t *bytes)
{
	size_t count = 0;
	for (; words[count]; count++)
		*bytes += strlen(words[count]) + 1;
	return count;
}

// A script's interpreter gets its own name and option, then the script's path in place of argv[0].
static char **arguments_for(const struct invocation *invocation, const struct program_file *file)
{
	if (!file->script_count)
		return invocation->arguments;
	size_t bytes = 0, count = count_words(invocation->arguments, &bytes);
	const char **words = pages_map((count + 2 * MOST_SCRIPT_LEVELS + 2) * sizeof(*words)),
		   **next = words;
	for (unsigned level = file->script_count; level--;) {
		*next++ = file->scripts[level].interpreter;
		if (file->scripts[level].option)
			*next++ = file->scripts[level].option;
	}
	*next++ = invocation->path;
	for (size_t i = 1; i < count; i++)
		*next++ = invocation->arguments[i];
	return (char **)words;
}

static uint64_t put_string(char **cursor, const char *text)
{
	size_t size = strlen(text) + 1;
	uint64_t start = (uint64_t)memcpy(*cursor, text, size);
	*cursor += size;
	return start;
}

static int stack_protection(bool executable)
{
	return PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0);
}

static void map_stack(uint64_t pointer, int protection)
{
	uint64_t start = align_down(pointer, PAGE_SIZE) - FIRST_STACK_SIZE;
	must_map(start, STACK_TOP - start, protection,
		 MAP_FIXED_NOREPLACE | MAP_ANONYMOUS | MAP_GROWSDOWN, -1, 0);
	mapping_table_add((struct mapping){ STACK_TOP - LARGEST_STACK, STACK_TOP,
					    .protection = protection,
					    .flags = MAPPING_STACK | MAPPING_FIRST_STACK });
}

// Where the first stack has its words, from argc on, and the text that they point to.
struct stack_places {
	uint64_t words, text;
};

static struct stack_places place_as_kernel(size_t words_size, size_t text_size, int protection)
{
	struct stack_places places = { align_down(STACK_TOP - text_size - words_size, 16),
				       STACK_TOP - text_size };
	map_stack(places.words, protection);
	return places;
}

// Both start at fixed addresses and run upwards. They lie above the part that grows, so that the
// room between them does not count against the limit on the stack.
static struct stack_places place_repeatably(size_t words_size, size_t text_size, int protection)
{
	struct stack_places places = { STACK_TOP - PAGE_SIZE, STACK_TOP + ROOM_FOR_WORDS };
	int flags = MAP_FIXED_NOREPLACE | MAP_ANONYMOUS | MAP_STACK;
	map_stack(places.words, protection);
	if (words_size > PAGE_SIZE)
		must_map(STACK_TOP, words_size - PAGE_SIZE, protection, flags, -1, 0);
	must_map(places.text, text_size, protection, flags, -1, 0);
	return places;
}

// What the auxiliary vector says of the program, in place of what it says of the engine.
struct auxv_facts {
	const struct image *program, *loader;
	unsigned header_count;
	uint64_t path, random, platform;
};

static uint64_t auxv_for_program(const Elf64_auxv_t *entry, const struct auxv_facts *facts)
{
	switch (entry->a_type) {
	case AT_PHDR:
		return facts->program->headers;
	case AT_PHNUM:
		return facts->header_count;
	case AT_BASE:
		return facts->loader->bias;
	case AT_ENTRY:
		return facts->program->entry;
	case AT_EXECFN:
		return facts->path;
	case AT_RANDOM:
		return facts->random;
	case AT_PLATFORM:
		return facts->platform;
	case AT_HWCAP:
	case AT_HWCAP2:
		return host_shown_capabilities(entry);
	default:
		return entry->a_un.a_val;
	}
}

static struct process_layout build_stack(const struct invocation *invocation, char **arguments,
					 struct auxv_facts *facts)
{
	static const char platform[] = HOST_PLATFORM;
	size_t bytes =
		RANDOM_SIZE + sizeof(platform) + strlen(invocation->path) + 1 + sizeof(uint64_t);
	size_t argument_count = count_words(arguments, &bytes);
	size_t variable_count = count_words(invocation->environment, &bytes);
	bytes -= variable_count; // The prefixes.
	size_t words = 1 + argument_count + 1 + variable_count + 1 + 2 * MOST_AUXV_ENTRIES;
	struct stack_places places =
		(session->settings.repeatable ? place_repeatably : place_as_kernel)(
			words * sizeof(uint64_t), bytes,
			stack_protection(facts->program->executable_stack));

	struct process_layout layout = { .stack = places.words };
	uint64_t *word = (uint64_t *)places.words;
	char *text = (char *)places.text;
	facts->random = (uint64_t)text;
	guest_read(text, loader_auxv_value(invocation->auxv, AT_RANDOM), RANDOM_SIZE);
	if (session->settings.repeatable)
		fixed_random_fill(facts->random, RANDOM_SIZE);
	text += RANDOM_SIZE;
	facts->platform = put_string(&text, platform);
	*word++ = argument_count;
	layout.arguments = (uint64_t)text;
	for (size_t i = 0; i < argument_count; i++)
		*word++ = put_string(&text, arguments[i]);
	word++;
	layout.environment = (uint64_t)text;
	for (size_t i = 0; i < variable_count; i++)
		*word++ = put_string(&text, invocation->environment[i] + 1);
	word++;
	layout.environment_end = facts->path = put_string(&text, invocation->path);

	layout.auxv = (uint64_t)word;
	for (size_t i = 0; i < MOST_AUXV_ENTRIES - 1 && invocation->auxv[i].a_type != AT_NULL;
	     i++) {
		if (invocation->auxv[i].a_type == AT_SYSINFO_EHDR &&
		    session->settings.shows_haswell)
			continue;
		*word++ = invocation->auxv[i].a_type;
		*word++ = auxv_for_program(&invocation->auxv[i], facts);
	}
	layout.auxv_end = (uint64_t)(word + 2);
	return layout;
}

void loader_load(const struct invocation *invocation, struct thread *thread)
{
	static struct program_file file;
	char through_fd[32];
	text_format(through_fd, sizeof(through_fd), "/proc/self/fd/%d", invocation->fd);
	if (!program_file_open(invocation->fd < 0 ? invocation->path : through_fd, &file))
		fail_with(file.status, "%s", file.problem);

	struct image program = map_image(&file.program), loader = { .entry = program.entry };
	if (file.loader.fd >= 0)
		loader = map_image(&file.loader);
	uint64_t vdso = loader_auxv_value(invocation->auxv, AT_SYSINFO_EHDR);
	if (vdso)
		code_object_add_vdso(vdso);

	struct auxv_facts facts = { &program, &loader,
				    .header_count = file.program.header.e_phnum };
	struct process_layout layout =
		build_stack(invocation, arguments_for(invocation, &file), &facts);
	layout.break_start = file.program.header.e_type == ET_DYN ? BREAK_START : program.end;
	memory_calls_set_break(layout.break_start);
	proc_self_start(file.program.fd, invocation->path, &layout);
	program_file_close(&file);
	if (invocation->fd >= 0)
		SYSCALL(close, invocation->fd);

	thread->pc = loader.entry;
	thread->cpu = cpu_at_start(layout.stack);
}
