#include "engine/linux/filter_program.h"

#include <string.h>

struct machine {
	uint32_t accumulator, index, memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter step,
		     const struct seccomp_data *call, bool *used_more)
{
	uint32_t word = 0;
	switch (BPF_MODE(step.code)) {
	case BPF_ABS:
		*used_more |= step.k >= offsetof(struct seccomp_data, instruction_pointer);
		if (step.k <= sizeof(*call) - sizeof(word))
			memcpy(&word, (const char *)call + step.k, sizeof(word));
		return word;
	case BPF_LEN:
		return sizeof(*call);
	case BPF_MEM:
		return machine->memory[step.k % BPF_MEMWORDS];
	default:
		return step.k;
	}
}

static uint32_t compute(unsigned operation, uint32_t left, uint32_t right)
{
	switch (operation) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_DIV:
		return left / right;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return left << right % 32;
	case BPF_RSH:
		return left >> right % 32;
	default:
		return -left;
	}
}

// Returns how many steps a jump passes over.
static uint32_t jump(struct sock_filter step, uint32_t left, uint32_t right)
{
	switch (BPF_OP(step.code)) {
	case BPF_JEQ:
		return left == right ? step.jt : step.jf;
	case BPF_JGT:
		return left > right ? step.jt : step.jf;
	case BPF_JGE:
		return left >= right ? step.jt : step.jf;
	case BPF_JSET:
		return left & right ? step.jt : step.jf;
	default:
		return step.k;
	}
}

uint32_t filter_program_run(const struct sock_filter *steps, size_t count,
			    const struct seccomp_data *call, bool *used_more)
{
	struct machine machine = { 0 };
	for (size_t next = 0; next < count; next++) {
		struct sock_filter step = steps[next];
		uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.index : step.k;
		switch (BPF_CLASS(step.code)) {
		case BPF_LD:
			machine.accumulator = load(&machine, step, call, used_more);
			break;
		case BPF_LDX:
			machine.index = load(&machine, step, call, used_more);
			break;
		case BPF_ST:
			machine.memory[step.k % BPF_MEMWORDS] = machine.accumulator;
			break;
		case BPF_STX:
			machine.memory[step.k % BPF_MEMWORDS] = machine.index;
			break;
		case BPF_ALU:
			if (BPF_OP(step.code) == BPF_DIV && !operand)
				return SECCOMP_RET_KILL_THREAD;
			machine.accumulator =
				compute(BPF_OP(step.code), machine.accumulator, operand);
			break;
		case BPF_JMP:
			next += jump(step, machine.accumulator, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step.code) == BPF_A ? machine.accumulator : step.k;
		default:
			if (BPF_MISCOP(step.code) == BPF_TAX)
				machine.index = machine.accumulator;
			else
				machine.accumulator = machine.index;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}
