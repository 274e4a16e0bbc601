#include "formats/callgrind_extension.h"

#include "profile/stacks.h"

#include <inttypes.h>

static struct numbering numbering_new(size_t count)
{
	return (struct numbering){ allocate(count, sizeof(uint32_t)) };
}

struct extension_writer extension_writer_new(FILE *out, const struct profile *profile)
{
	return (struct extension_writer){ out, profile, numbering_new(profile->names.all.count),
					  numbering_new(profile->functions.count),
					  numbering_new(profile->inlinings.count + 1) };
}

void extension_writer_free(struct extension_writer *writer)
{
	free(writer->names.numbers);
	free(writer->functions.numbers);
	free(writer->inlinings.numbers);
}

static uint32_t define_name(struct extension_writer *writer, uint32_t name)
{
	uint32_t *number = &writer->names.numbers[name];
	if (name && !*number) {
		*number = ++writer->names.count;
		fprintf(writer->out, "# name: %u %s\n", *number,
			profile_text(writer->profile, name));
	}
	return *number;
}

static void define_function(struct extension_writer *writer, uint32_t index)
{
	uint32_t *number = &writer->functions.numbers[index];
	if (*number)
		return;
	const struct function *function = &writer->profile->functions.items[index];
	uint32_t object = define_name(writer, function->object);
	uint32_t file = define_name(writer, function->file);
	uint32_t name = define_name(writer, function->name);
	*number = ++writer->functions.count;
	fprintf(writer->out, "# function: %u %u %u %u\n", *number, object, file, name);
}

static uint32_t define_inlining(struct extension_writer *writer, uint32_t innermost)
{
	uint32_t *numbers = writer->inlinings.numbers;
	ARRAY_OF(uint32_t) undefined = { 0 };
	for (uint32_t at = innermost; at && !numbers[at];
	     at = profile_inlining_at(writer->profile, at)->outer)
		ARRAY_ADD(undefined, at);
	while (undefined.count) {
		uint32_t at = undefined.items[--undefined.count];
		const struct inlining *inlining = profile_inlining_at(writer->profile, at);
		uint32_t name = define_name(writer, inlining->name);
		uint32_t file = define_name(writer, inlining->file);
		uint32_t call_file = define_name(writer, inlining->call_file);
		numbers[at] = ++writer->inlinings.count;
		fprintf(writer->out, "# inlining: %u %u %u %u %u %u\n", numbers[at],
			numbers[inlining->outer], name, file, call_file, inlining->call_line);
	}
	free(undefined.items);
	return numbers[innermost];
}

void extension_put_inlining(struct extension_writer *writer, uint32_t inlining)
{
	if (inlining != writer->inlining)
		fprintf(writer->out, "# in: %u\n", define_inlining(writer, inlining));
	writer->inlining = inlining;
}

static void put_stack(const struct extension_writer *writer, uint32_t index, uint32_t depth)
{
	FILE *out = writer->out;
	const struct stack *stack = &writer->profile->stacks.items[index];
	fputs_unlocked("# ", out);
	put_number(out, depth, 10);
	putc_unlocked(' ', out);
	put_number(out, writer->functions.numbers[stack->function], 10);
	if (stack->inlining) {
		putc_unlocked('@', out);
		put_number(out, writer->inlinings.numbers[stack->inlining], 10);
	}
	putc_unlocked(' ', out);
	put_number(out, stack->calls, 10);
	put_amounts(out, stacks_amounts(writer->profile, index), writer->profile->events.count);
}

static void put_heap(const struct extension_writer *writer, const uint32_t *stack_numbers)
{
	const struct heap_share *shares = writer->profile->heap_shares.items;
	size_t count = writer->profile->heap_shares.count;
	for (size_t first = 0, end = 0; first < count; first = end) {
		uint64_t others = 0;
		for (; end < count && shares[end].time == shares[first].time; end++)
			others += shares[end].stack == NO_STACK ? shares[end].bytes : 0;
		fprintf(writer->out, "# heap: %" PRIu64 " %" PRIu64, shares[first].time, others);
		for (size_t i = first; i < end; i++)
			if (shares[i].stack != NO_STACK)
				fprintf(writer->out, " %u %" PRIu64, stack_numbers[shares[i].stack],
					shares[i].bytes);
		fputc('\n', writer->out);
	}
}

void extension_put_stacks(struct extension_writer *writer)
{
	const struct profile *profile = writer->profile;
	size_t count = profile->stacks.count;
	if (!count)
		return;
	fputc('\n', writer->out);
	ARRAY_FOR_EACH(stack, profile->stacks) {
		define_function(writer, stack->function);
		define_inlining(writer, stack->inlining);
	}
	fprintf(writer->out, "# stacks: %s\n", profile->has_folded_stacks ? "folded" : "whole");
	CLEANUP(free_memory) uint32_t *order = stacks_depth_first(profile);
	CLEANUP(free_memory) uint32_t *depths = allocate(count, sizeof(*depths));
	CLEANUP(free_memory) uint32_t *numbers = allocate(count, sizeof(*numbers));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t stack = order[i], parent = profile->stacks.items[stack].parent;
		depths[stack] = parent == NO_STACK ? 0 : depths[parent] + 1;
		numbers[stack] = i + 1;
		put_stack(writer, stack, depths[stack]);
	}
	put_heap(writer, numbers);
}
