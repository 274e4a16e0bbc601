// The state of one translation, shared by the files that make it.
#pragma once

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/scopes.h"
#include "engine/x86/decode.h"
#include "engine/x86/emit.h"
#include "engine/x86/translate.h"

#define MOST_STEPS 40

// One of the program's instructions, in its place in a fragment.
struct step {
	struct instruction instruction;
	uint16_t offset;
	int16_t chance_taken; // Of a branch in hot code: see promotion_chance_taken().
	bool is_followed;     // A branch that is likely taken, and so ends its fragment.
	bool inverted; // A loop's branch whose target comes next, since the loop is unrolled.
};

struct builder {
	uint32_t fragment;
	struct translate_request request;
	struct code_address start;
	struct code_window window;
	struct version version; // Before the instruction in hand.

	const struct step *steps;
	unsigned step_count;

	// The instruction in hand.
	uint32_t index;
	struct position *position;
	const struct step *step;
	const uint8_t *bytes;
	uint64_t address, next_address;

	// How the last instruction has left things.
	bool has_left;			   // Control does not reach the fragment's end.
	bool has_returned;		   // It does, but as for a position that has this flag.
	struct translate_request follower; // Its address is 0 if there is none.
	const uint8_t *chain_start;	   // Of the first of the fragments that follow each other.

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

static inline bool is_branch(const struct instruction *instruction)
{
	return instruction->kind >= INSTRUCTION_BRANCH && instruction->kind <= INSTRUCTION_RETURN;
}

static inline bool is_emulated(const struct instruction *instruction)
{
	return instruction->kind > INSTRUCTION_RETURN;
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
// These load the scratch register with the target of an indirect branch.
void rewrite_load_target(struct builder *builder);
void rewrite_load_target_from(uint64_t address);

// destinations.c: where branches go.

// A PLT stub that is folded into the jump or call to it.
struct plt_stub {
	unsigned instructions; // 0 if there is none.
	uint64_t start, jump, end;
	uint64_t table_entry;
};

struct plt_stub branch_folded_plt_stub(const struct builder *builder, const struct step *step);
uint64_t branch_target_of(const struct builder *builder, const struct step *step); // A direct one.
bool branch_is_tail_call(const struct builder *builder, const struct step *step, uint64_t target);

// Where the jump or call in hand goes.
struct destination {
	uint64_t address; // If it is known.
	bool is_known;
	// Else the pointer and the instruction that reads it, if their places are fixed.
	uint64_t table_entry, reader;
};

struct destination branch_destination(struct builder *builder);
void branch_load_destination(struct builder *builder, const struct destination *destination);

// branches.c: control flow.

bool branch_is_predicted(void);
// Whether each taken jump needs code of its own, which it gets when it is linked.
bool branch_is_watched(void);

uint32_t branch_new_exit(const struct builder *builder, enum exit_kind kind, uint64_t target);
uint32_t branch_new_counted_exit(const struct builder *builder, enum exit_kind kind);
void branch_to_exit(uint32_t exit);
void branch_to_engine(const struct builder *builder, enum exit_kind kind);
// Goes to the target's translation for the version. With `is_likely` that may come next.
void branch_go_on(struct builder *builder, struct exit exit, struct version version,
		  bool is_likely);

// Jump or call through the lookup table, with rcx spilled. The target is in the scratch register;
// for the second, in rcx.
void branch_emit_scratch_lookup(uint32_t exit, unsigned extension);
void branch_emit_lookup(uint32_t exit, unsigned extension);

void branch_emit_call(uint32_t exit); // A direct one, with a frame.
void branch_translate(struct builder *builder);

// What running a branch has shown, for its next translation.
enum branch_trait {
	BRANCH_HAS_MANY_TARGETS = 1, // An indirect call.
	BRANCH_STAYS_IN_FRAME,	     // An indirect jump after the stack pointer was loaded.
	BRANCH_SWITCHES_STACKS,	     // A return after the same.
};

bool branch_note_trait(uint64_t address, enum branch_trait trait); // Returns whether it is news.

// inlining.c: the calls of hot code, and the returns of inlined calls.

// For a call, or for a tail call that an inlined call makes.
void inlining_translate_call(struct builder *builder, const struct destination *destination);
void inlining_translate_return(struct builder *builder);

// Whether the call in hand only pushes an address for its callee to replace. It never returns, so
// it is inlined without waiting for a count.
bool inlining_calls_retpoline(const struct builder *builder, uint64_t target);
