// An event and its plain values are appended in line, with no change of flags. A trampoline takes
// all else: a tail call, a ring with no room, and values that need more than a register.
#include "probes/timeline_code.h"

#include "channel/slot.h"
#include "channel/trace.h"
#include "engine/x86/builder.h"
#include "engine/x86/call_registers.h"
#include "engine/x86/reserved.h"
#include "engine/x86/trampolines.h"

#define PREFETCHW_1 (OP_0F | 0x0d)

static unsigned plain_count(struct values_site values)
{
	unsigned count = 0;
	for (uint32_t words = values.plain_words; words; words >>= PLAIN_WORD_BITS)
		count++;
	return count;
}

static bool is_plain(struct values_site values)
{
	return !values.number || values.plain_words;
}

// Returns a jump that is taken if the frame in r11 is a tail call's.
static uint8_t *emit_tail_test(void)
{
	_Static_assert(FRAME_NO_RETURN_BIT == 47, "the sign of the key's third word");
	emit_op(MOVSX16, RCX, at_base(R11, FRAME_KEY + 4)); // movsx rcx, word [r11+key+4]
	emit_op(NOT_2, 2, in_register(RCX));		    // not rcx
	EMIT_BYTES(0x0f, 0xc9);				    // bswap ecx
	emit_op(MOVZX8, RCX, in_register(RCX));		    // movzx ecx, cl
	return emit_short_jump(JRCXZ);
}

// Leaves the ring's `next` in r11. Returns a jump that is taken if the values and an event fit.
static uint8_t *emit_room_test(struct values_site values)
{
	// With this bias, the fourth byte of the last event's distance from the limit is 0 just if
	// that distance is negative.
	const int32_t bias = 1 << 24, last = (int32_t)plain_count(values) * EVENT_SIZE;
	_Static_assert(RING_BYTES < 1 << 24, "a distance in a ring has three bytes");
	struct operand distance = at_base(RCX, bias + last + 1);
	distance.index = R11;
	emit_op(MOV_LOAD, R11, in_slot(SLOT_RING));	  // mov r11, gs:[ring]
	emit_op(MOV_LOAD, RCX, at_base(R11, RING_LIMIT)); // mov rcx, [r11+limit]
	emit_op(MOV_LOAD, R11, at_base(R11, RING_NEXT));  // mov r11, [r11+next]
	emit_op(NOT_2, 2, in_register(RCX));		  // not rcx
	emit_op(LEA, RCX, distance);			  // lea rcx, [rcx+r11+bias+last+1]
	EMIT_BYTES(0x0f, 0xc9);				  // bswap ecx
	emit_op(MOVZX8, RCX, in_register(RCX));		  // movzx ecx, cl
	return emit_short_jump(JRCXZ);
}

static enum gpr register_of_word(unsigned word)
{
	return word < WORD_RESULTS    ? cpu_argument_register(word - WORD_ARGUMENTS)
	       : word == WORD_RESULTS ? RAX
				      : RDX;
}

// Returns the place after them.
static struct operand emit_values(struct values_site values, struct operand event)
{
	if (!values.number)
		return event;
	emit_load_constant(RCX, (uint64_t)RECORD_VALUE << 32 | values.number);
	for (int32_t i = 0; i < (int32_t)plain_count(values); i++) // mov [event+time_low], rcx
		emit_op(MOV_STORE, RCX, displaced(event, i * EVENT_SIZE + EVENT_TIME_LOW));
	for (uint32_t words = values.plain_words; words; words >>= PLAIN_WORD_BITS) {
		enum gpr source = register_of_word(words % (1 << PLAIN_WORD_BITS) - 1);
		if (source == RCX)
			emit_unspill(0, RCX);
		emit_op(MOV_STORE, source, event); // mov [event], source
		event = displaced(event, EVENT_SIZE);
	}
	return event;
}

// Appends at r11, and changes only that and rcx.
static void emit_append(struct values_site values, uint32_t site)
{
	emit_op(PREFETCHW_1, 1, at_base(R11, PREFETCH_DISTANCE)); // prefetchw [r11+distance]
	struct operand event = emit_values(values, at_base(R11, 0));
	emit_op(MOV_STORE, RSP, event);		  // mov [event], rsp
	emit_op(MOV_LOAD, RCX, in_register(RAX)); // mov rcx, rax
	emit_spill(1, RDX);
	EMIT_BYTES(0x0f, 0x31, 0x66);				      // rdtsc
	emit_op(MOV32_STORE, RDX, displaced(event, EVENT_TIME_HIGH)); // mov [event+time_high], dx
	emit_op(MOV32_STORE, RAX, displaced(event, EVENT_TIME_LOW));  // mov [event+time_low], eax
	emit_store_u32(displaced(event, EVENT_TAG), site);	      // mov [event+tag], site
	emit_op(LEA, R11, displaced(event, EVENT_SIZE));	      // lea r11, [event+size]
	emit_op(MOV_LOAD, RDX, in_slot(SLOT_RING));		      // mov rdx, gs:[ring]
	emit_op(MOV_STORE, R11, at_base(RDX, RING_NEXT));	      // mov [rdx+next], r11
	emit_op(MOV_LOAD, RAX, in_register(RCX));		      // mov rax, rcx
	emit_unspill(1, RDX);
}

static void emit_mark(int64_t mark)
{
	emit_load_constant(RCX, mark);
	emit_op(MOV_STORE, RCX, at_base(R11, FRAME_START)); // mov [r11+start], rcx
}

static void emit_entry_by_trampoline(const struct recorded_sites *sites)
{
	bool has_values = sites->arguments.number || sites->mark != PLAIN_MARK;
	emit_load_constant(RCX, has_values ? (uint64_t)sites
					   : (uint64_t)sites->tail_call << 32 | sites->call);
	rewrite_call_trampoline(has_values ? trampoline_record_entry_with_values
					   : trampoline_record_entry);
}

void timeline_emit_entry(const struct recorded_sites *sites)
{
	emit_spill(0, RCX);
	if (is_plain(sites->arguments)) {
		uint8_t *is_tail = emit_tail_test();
		emit_mark(sites->mark);
		uint8_t *has_room = emit_room_test(sites->arguments);
		reserved_top();
		emit_short_target(is_tail);
		emit_entry_by_trampoline(sites);
		uint8_t *done = emit_jump(emit_cursor);
		emit_short_target(has_room);
		emit_append(sites->arguments, sites->call);
		patch_branch(done, emit_cursor);
	} else {
		emit_entry_by_trampoline(sites);
	}
	emit_unspill(0, RCX);
}

void timeline_emit_exit(const struct recorded_sites *sites)
{
	struct values_site results =
		sites->mark == PLAIN_MARK ? (struct values_site){ 0 } : sites->results;
	const char *trampoline =
		results.number ? trampoline_record_exit_with_values : trampoline_record_exit;
	if (!is_plain(results)) {
		rewrite_call_trampoline(trampoline);
		return;
	}
	uint8_t *has_room = emit_room_test(results);
	reserved_top();
	rewrite_call_trampoline(trampoline);
	uint8_t *done = emit_jump(emit_cursor);
	emit_short_target(has_room);
	emit_append(results, timeline_exit_site);
	reserved_top();
	emit_mark(0);
	patch_branch(done, emit_cursor);
}

void timeline_emit_context(void)
{
	emit_spill(0, RCX);
	emit_load_constant(RCX, RECORD_STACK_LOW);
	rewrite_call_trampoline(trampoline_record_slowly);
	emit_unspill(0, RCX);
}
