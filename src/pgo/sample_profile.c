#include "pgo/sample_profile.h"

#include "base/log.h"
#include "symbols/suffix.h"

// Every program has a little start-up code with no debug information.
#define START_UP_WEIGHT 4096
#define UNDESCRIBED_SHARE_TO_WARN_OF 0.25

// The fields of GCC's discriminators.
#define GCC_BASE_BITS 0xffu
#define GCC_ROUNDS_BITS 0x7f00u

struct builder {
	struct binary *binary;
	enum discriminator_use use;
	struct sample_profile *profile;
	record_list by_name; // The function for each of the profile's names, or NULL.
	source_frames frames;

	// In bytes of code that ran: all, and those that a compiler will not find in the profile.
	double weight, undescribed_weight;
};

// Where an instruction is counted.
struct leaf {
	struct record *record;
	struct line_place place;
	uint32_t copies;    // How many rounds of the source's loop the instruction stands for.
	uint32_t copy_bits; // GCC numbers the copies that it makes of a statement.
};

// LLVM packs several numbers into a discriminator, from the low bit up, each in 1, 7 or 14 bits.
static uint32_t take_field(uint32_t *packed)
{
	uint32_t bits = *packed;
	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	bool is_wide = bits & 0x40;
	*packed >>= is_wide ? 14 : 7;
	return (bits >> 1 & 0x1f) | (is_wide ? bits >> 2 & 0xfe0 : 0);
}

// Three set bits mark a pseudo probe's number, which may share its room with a base discriminator.
static uint32_t base_of_probe(uint32_t packed)
{
	return packed & 1u << 28 ? packed >> 16 & 7 : packed >> 3 & 0xffff;
}

static struct leaf leaf_in(const struct builder *self, struct record *record,
			   const struct source_frame *frame)
{
	struct leaf leaf = { record, { frame->line - frame->declared_line }, 1 };
	uint32_t packed = self->use == DISCRIMINATORS_IGNORED ? 0 : frame->discriminator;
	if (self->use == DISCRIMINATORS_OF_GCC) {
		leaf.place.discriminator = packed & GCC_BASE_BITS;
		leaf.copies = (packed & GCC_ROUNDS_BITS) >> 8 ?: 1;
		leaf.copy_bits = packed & ~(GCC_BASE_BITS | GCC_ROUNDS_BITS);
	} else if (self->binary->has_flow_sensitive_discriminators) {
		leaf.place.discriminator = packed;
	} else if ((packed & 7) == 7) {
		leaf.place.discriminator = base_of_probe(packed);
	} else {
		leaf.place.discriminator = take_field(&packed);
		leaf.copies = take_field(&packed) ?: 1;
	}
	return leaf;
}

static uint32_t name_number(struct builder *self, const char *symbol)
{
	return names_add_bytes(&self->profile->names, symbol, symbol_length_for_llvm(symbol));
}

static const char *name_of(struct builder *self, const char *symbol)
{
	return names_text(&self->profile->names, name_number(self, symbol));
}

static struct record *function_named(struct builder *self, const char *symbol)
{
	uint32_t number = name_number(self, symbol);
	while (self->by_name.count <= number)
		ARRAY_ADD(self->by_name, NULL);
	struct record **record = &self->by_name.items[number];
	if (!*record) {
		*record = record_new(names_text(&self->profile->names, number));
		ARRAY_ADD(self->profile->functions, *record);
	}
	return *record;
}

// Follows the frames in hand, of which there are some, and adds to the total of each one's record.
static struct leaf descend(struct builder *self, uint64_t weight)
{
	struct leaf leaf = { 0 };
	ARRAY_FOR_EACH(frame, self->frames) {
		struct record *record = leaf.record ? record_inlined(leaf.record, leaf.place,
								     name_of(self, frame->name))
						    : function_named(self, frame->name);
		record->total += weight;
		leaf = leaf_in(self, record, frame);
	}
	return leaf;
}

static void add_stretch(struct builder *self, struct stretch stretch)
{
	struct code *code = &self->binary->code;
	for (uint64_t address = code_next(code, stretch.start); address < stretch.end;) {
		uint64_t end =
			subprograms_frames(self->binary->subprograms, address, &self->frames);
		uint64_t weight = 0;
		while (address < MIN(end, stretch.end)) {
			weight += stretch.count * code_at(code, address).length;
			address = code_next(code, address + 1);
		}
		self->weight += (double)weight;
		if (!self->frames.count || !self->frames.items[0].declared_line)
			self->undescribed_weight += (double)weight;
		if (self->frames.count) {
			struct leaf leaf = descend(self, weight);
			leaf.place.discriminator |= leaf.copy_bits;
			record_raise_line(leaf.record, leaf.place, stretch.count * leaf.copies);
		}
	}
}

static void add_gaps(struct builder *self, const struct subprogram_range *range,
		     const stretch_list *counted)
{
	const struct stretch *stretches = counted->items;
	size_t next =
		array_count_up_to(stretches, counted->count, sizeof(*stretches), range->start);
	uint64_t start = next ? MAX(range->start, stretches[next - 1].end) : range->start;
	for (; next < counted->count && stretches[next].start < range->end; next++) {
		add_stretch(self, (struct stretch){ start, stretches[next].start, 0 });
		start = stretches[next].end;
	}
	add_stretch(self, (struct stretch){ start, range->end, 0 });
}

// To a compiler a line with 0 is cold, and a missing one is unknown.
static void fill_with_zeros(struct builder *self, const struct traffic *traffic,
			    const stretch_list *counted)
{
	const struct subprograms *subprograms = self->binary->subprograms;
	size_t count = subprograms_range_count(subprograms);
	CLEANUP(free_memory) bool *has_run = allocate(count, sizeof(*has_run));
	ARRAY_FOR_EACH(range, traffic->ranges) {
		const struct subprogram_range *found = subprograms_find(subprograms, range->from);
		if (found)
			has_run[found->function] = true;
	}
	for (size_t i = 0; i < count; i++) {
		const struct subprogram_range *range = subprograms_range(subprograms, i);
		if (has_run[range->function] && range->start >= self->binary->preferred_base)
			add_gaps(self, range, counted);
	}
}

// Any branch to an entry is a call: also a tail call, and a loop that starts its function.
static void add_branch(struct builder *self, const struct pair *branch)
{
	const char *callee = binary_entry_at(self->binary, branch->to);
	if (!callee)
		return;
	function_named(self, callee)->head += branch->count;
	subprograms_frames(self->binary->subprograms, branch->from, &self->frames);
	if (self->frames.count) {
		struct leaf leaf = descend(self, 0);
		record_add_call(leaf.record, leaf.place, name_of(self, callee), branch->count);
	}
}

static struct error *check_coverage(const struct builder *self)
{
	const char *path = self->binary->path;
	if (!self->profile->functions.count)
		return error_new("the debug information of %s describes no function that "
				 "ran; " DEBUG_FLAGS_ADVICE,
				 path);
	double share = self->undescribed_weight / self->weight;
	if (self->undescribed_weight > START_UP_WEIGHT && share >= UNDESCRIBED_SHARE_TO_WARN_OF)
		log_warning("%.0f%% of what ran in %s is in code with too little debug information "
			    "for a profile; " DEBUG_FLAGS_ADVICE,
			    100 * share, path);
	return NULL;
}

struct error *sample_profile_build(struct binary *binary, const struct traffic *traffic,
				   enum discriminator_use use, struct sample_profile *out)
{
	*out = (struct sample_profile){ 0 };
	struct builder self = { binary, use, out };
	binary_read_functions(binary);
	stretch_list stretches = stretches_of(&traffic->ranges);
	fill_with_zeros(&self, traffic, &stretches);
	ARRAY_FOR_EACH(stretch, stretches)
		add_stretch(&self, *stretch);
	ARRAY_FOR_EACH(branch, traffic->branches)
		add_branch(&self, branch);
	if (use == DISCRIMINATORS_OF_GCC)
		records_add_up_copies(&out->functions, GCC_BASE_BITS);
	records_finish(&out->functions);
	free(stretches.items);
	free(self.by_name.items);
	free(self.frames.items);
	return check_coverage(&self);
}

void sample_profile_free(struct sample_profile *profile)
{
	ARRAY_FOR_EACH(function, profile->functions)
		record_free(*function);
	free(profile->functions.items);
	names_free(&profile->names);
}
