// The state of one translation, shared by the files that make it.
#pragma once

#include "engine/cache.h"
#include "engine/code_watch.h"
#include "engine/decode.h"
#include "engine/emit.h"
#include "engine/scopes.h"

// One of the program's instructions, in its place in a fragment.
struct step {
	struct instruction instruction;
	uint16_t offset;
	bool inverted; // A loop's branch whose target comes next, since the loop is unrolled.
};

struct builder {
	uint32_t fragment, context;
	struct place start;
	struct code_window window;
	bool stack_loaded;

	// The instruction in hand.
	uint32_t index;
	struct position *position;
	const struct step *step;
	const uint8_t *bytes;
	uint64_t address, next_address;

	bool total_parked;
	uint8_t lent_width[2]; // How much of xmm14 and xmm15 holds the program's value.
};

// rewrite.c: instructions that do not branch.

// Emits what must stand before the instruction's position: swaps of the borrowed registers.
void rewrite_prepare_vectors(struct builder *builder);
void rewrite_reclaim_vectors(struct builder *builder);
// Returns false if the instruction cannot be translated.
bool rewrite_instruction(struct builder *builder);
// Spills rcx and loads it with the target of an indirect branch.
void rewrite_load_target(struct builder *builder);
void rewrite_load_target_from(struct builder *builder, uint64_t address);

// branches.c: control flow.

uint32_t branch_new_exit(const struct builder *builder, enum exit_kind kind, uint64_t target);
void branch_to_engine(const struct builder *builder, enum exit_kind kind);
void branch_continue(const struct builder *builder);
void branch_translate(struct builder *builder);
// From now on, the indirect call at the address looks its targets up in the table.
void branch_note_many_targets(uint64_t address);
