"""Random call graphs with recursion and tail calls, and what any mix of options must make of them."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from count.oracle.model import Call, names_of, stack_after
from support import arcs, self_costs

SIZE = 6
DEPTH = 5


@dataclass
class Options:
    skipped: set = field(default_factory=set)
    split: set = field(default_factory=set)  # By their one argument, which is the depth left.
    callers: int = 0
    levels: int = 2
    toggled: int = None
    dumped_after: int = None

    @classmethod
    def at_random(cls, chance):
        def some(share):
            return {n for n in range(1, SIZE) if chance.random() < share}

        options = cls(split=some(0.3), callers=chance.choice([0, 0, 1, 3]),
                      levels=chance.choice([1, 2, 2, 4]), toggled=chance.choice([None, 2]),
                      dumped_after=chance.choice([None, 1, 3]))
        options.skipped = some(0.3) - options.split - {options.toggled, options.dumped_after}
        return options

    def words(self):
        return [f"--separate-callers={self.callers}", f"--separate-recs={self.levels}",
                *(f"--fn-skip=f{n}" for n in self.skipped),
                *(f"--separate-par=f{n}:1" for n in self.split),
                *[f"--toggle-collect=f{self.toggled}"] * bool(self.toggled),
                *[f"--dump-after=f{self.dumped_after}"] * bool(self.dumped_after)]


class Graph:
    """f0 is the entry. Each other function makes its calls unless its argument is 0."""

    def __init__(self, seed):
        chance = random.Random(seed)
        self.callees = [[chance.randrange(1, SIZE) for _ in range(chance.randrange(1, 4))]
                        for _ in range(SIZE)]
        self.ends_in_jump = [n > 0 and called[-1] != n and chance.random() < 0.4
                             for n, called in enumerate(self.callees)]

    def source(self):
        text = ".globl f0\n"
        for n, called in enumerate(self.callees):
            calls = [f"mov (%rsp), %edi; call f{callee}" for callee in called]
            if n == 0:
                lines = [f"push ${DEPTH}", *calls, "mov $60, %eax; xor %edi, %edi; syscall"]
            elif self.ends_in_jump[n]:
                lines = ["dec %edi; js 1f; push %rdi", *calls[:-1], f"pop %rdi; jmp f{called[-1]}", "1: ret"]
            else:
                lines = ["dec %edi; js 1f; push %rdi", *calls, "pop %rdi", "1: ret"]
            text += f".type f{n}, @function\nf{n}: {'; '.join(lines)}\n.size f{n}, . - f{n}\n"
        return text

    def own_cost(self, n, depth):
        calls = 2 * len(self.callees[n])
        return calls + 4 if n == 0 else 3 if depth == 0 else calls + (3 if self.ends_in_jump[n] else 5)

    def expect(self, options):
        """Return self costs, {arc: calls}, {arc: inclusive cost} and the number of parts."""
        return self.play(options)[:-1]

    def expect_stacks(self, options):
        return {stack: +amounts for stack, amounts in self.play(options)[-1].items() if +amounts}

    def play(self, options):
        costs, calls, inclusive, stacks = Counter(), Counter(), Counter(), defaultdict(Counter)
        parts = 1

        def run(n, depth, stack, chain, active, collecting, only_jumped=True):
            """`only_jumped`: no skipped function has been called since the stack's top one."""
            nonlocal parts
            name = stack[-1].name
            total = self.own_cost(n, depth) * collecting
            costs[name] += total
            stacks[names_of(stack)]["Ir"] += total
            for index, callee in enumerate(self.callees[n] if depth or n == 0 else [], 1):
                is_jump = only_jumped and self.ends_in_jump[n] and index == len(self.callees[n])
                left = depth - 1 if n else DEPTH
                if callee in options.skipped:
                    total += run(callee, left, stack, chain, active, collecting, is_jump)
                    continue
                own = f"f{callee}" + f":p1={left}" * (callee in options.split)
                # Direct recursion adds no caller.
                callers = chain[1:] if chain[0].split(":")[0] == f"f{callee}" else chain[:options.callers]
                level = min(active.count(callee) + 1, options.levels)
                full = "'".join([own, *[str(level)] * (level > 1), *callers])
                inside = collecting or callee == options.toggled
                longer = stack_after(stack, Call(f"f{callee}", full, is_jump))
                stacks[names_of(longer)]["calls"] += inside
                cost = run(callee, left, longer, [own, *callers], active + [callee], inside)
                calls[name, full] += inside
                inclusive[name, full] += cost
                total += cost
                parts += callee == options.dumped_after and callee not in active
            return total

        stacks["f0",]["calls"] = 1
        run(0, DEPTH, (Call("f0", "f0", False),), ["f0"], [], not options.toggled)
        return +costs, +calls, +inclusive, parts, stacks


def found_in(parts):
    """What Graph.expect() predicts, from the parts of a profile."""
    calls, inclusive = Counter(), Counter()
    for part in parts:
        calls += Counter({arc: count for arc, (count, _) in arcs(part).items()})
        inclusive += Counter({arc: cost for arc, (_, cost) in arcs(part).items()})
    return sum(map(self_costs, parts), Counter()), calls, inclusive, len(parts)
