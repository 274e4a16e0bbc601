// The state of one translation, shared by the files that make it.
#pragma once

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/scopes.h"
#include "engine/x86/decode.h"
#include "engine/x86/emit.h"

#define MOST_STEPS 40

// One of the program's instructions, in its place in a fragment.
struct step {
	struct instruction instruction;
	uint16_t offset;
	bool inverted; // A loop's branch whose target comes next, since the loop is unrolled.
};

struct builder {
	uint32_t fragment, context;
	struct code_address start;
	struct code_window window;
	bool stack_loaded;

	const struct step *steps;
	unsigned step_count;

	// The instruction in hand.
	uint32_t index;
	struct position *position;
	const struct step *step;
	const uint8_t *bytes;
	uint64_t address, next_address;

	// The steps of a loop at the start that keeps the borrowed registers lent; or 0.
	uint32_t vector_loop_length;
	bool total_parked;
	uint8_t lent_width[2]; // How much of xmm14 and xmm15 holds the program's value.
	uint16_t lent_gprs;    // A mask of the reserved registers that do.

	// Only while something is simulated.
	struct effects effects[MOST_STEPS];
	bool flags_parked;
};

static inline bool is_straight(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_PLAIN || instruction->kind == INSTRUCTION_NOP;
}

static inline bool is_call(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_CALL ||
	       instruction->kind == INSTRUCTION_CALL_INDIRECT;
}

// rewrite.c: instructions that do not branch.

// Emits what must stand before the instruction's position: swaps of the borrowed registers.
void rewrite_prepare_vectors(struct builder *builder);
void rewrite_lend_vectors(struct builder *builder, unsigned read, unsigned written,
			  enum vector_width width);
void rewrite_reclaim_vectors(struct builder *builder);
void rewrite_call_trampoline(const char *routine); // On the engine's stack.
// Returns false if the instruction cannot be translated.
bool rewrite_instruction(struct builder *builder);
uint64_t rewrite_rip_relative_address(const struct builder *builder);
// These spill rcx and load it with the target of an indirect branch.
void rewrite_load_target(struct builder *builder);
void rewrite_load_target_from(struct builder *builder, uint64_t address);

// branches.c: control flow.

// A PLT stub that is folded into the jump or call to it.
struct plt_stub {
	unsigned instructions; // 0 if there is none.
	uint64_t start, jump, end;
	uint64_t table_entry;
};

struct plt_stub branch_folded_plt_stub(const struct builder *builder, const struct step *step);
uint32_t branch_new_exit(const struct builder *builder, enum exit_kind kind, uint64_t target);
void branch_to_engine(const struct builder *builder, enum exit_kind kind);
// Jumps or calls through the lookup table. The target is in rcx and in the slot.
void branch_emit_lookup(uint32_t exit, unsigned extension);
bool branch_is_predicted(void);
// Whether each taken jump needs code of its own, which it gets when it is linked.
bool branch_is_watched(void);
void branch_continue(const struct builder *builder);
void branch_translate(struct builder *builder);
// The indirect branch at the address is to use the lookup table when it is next translated.
// Returns whether that is news.
bool branch_note_lookup(uint64_t address);
