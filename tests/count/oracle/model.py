"""Turns a single-stepper's trace into the profile that the manual promises, in the plainest way."""

import re
import struct
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

ZERO_FLAG = 0x40


class Call(NamedTuple):
    function: str
    name: str
    is_tail_call: bool


def stack_after(stack, call):
    """A tail call to a function that the same chain of them has reached goes back to its place."""
    depth = len(stack)
    while call.is_tail_call and stack[depth - 1].is_tail_call:
        depth -= 1
        if stack[depth].function == call.function:
            return (*stack[:depth], call)
    return (*stack, call)


def names_of(stack):
    return tuple(call.name for call in stack)


@dataclass
class Frame:
    function: str
    name: str  # With its recursion level.
    is_tail_call: bool
    total_at_start: Counter
    stack: tuple  # Of Calls.


class Step:
    """The state before an instruction."""

    def __init__(self, words):
        self.address, self.flags, *self.registers = words
        self.count, self.stack = self.registers[1], self.registers[4]


@dataclass
class Expected:
    events: dict = field(default_factory=lambda: defaultdict(Counter))  # By function and address.
    inclusive: dict = field(default_factory=lambda: defaultdict(Counter))  # By caller and callee.
    stacks: dict = field(default_factory=lambda: defaultdict(Counter))  # Own events, and "calls".
    calls: Counter = field(default_factory=Counter)
    jumps: Counter = field(default_factory=Counter)  # Those that went somewhere, by function.
    atomics: Counter = field(default_factory=Counter)


def disassemble(program):
    """Return the text of each instruction, and the name of each function, by address."""
    listing = subprocess.run(["objdump", "-d", "-Mintel", "--no-show-raw-insn", program], check=True,
                             capture_output=True, text=True).stdout
    texts = {int(address, 16): text for address, text in re.findall(r"(?m)^ *(\w+):\t(.*)", listing)}
    entries = {int(address, 16): name for address, name in re.findall(r"(?m)^(\w+) <(.*)>:", listing)}
    return texts, entries


def cost_of(text, before, after):
    """A rep instruction costs its iterations, and one more if the count is what ends it."""
    if not text.startswith("rep") or before.count == 0:
        return 1
    iterations = before.count - after.count
    if text.startswith(("repz", "repnz")) and bool(after.flags & ZERO_FLAG) != text.startswith("repz"):
        return iterations
    return iterations + 1


def expected_profile(program, trace, machine=None):
    """`machine` is a simulator.Machine, which adds its events."""
    texts, entries = disassemble(program)
    steps = [Step(words) for words in struct.iter_unpack("18Q", trace)]
    bias = steps[0].address - next(address for address, name in entries.items() if name == "main")
    steps = [step for step, previous in zip(steps, [None] + steps)
             if not (previous and previous.address == step.address
                     and texts[step.address - bias].startswith("rep"))]
    # The last instruction is a ret.
    ends = dict(zip(texts, [*list(texts)[1:], max(texts) + 1]))
    expected, total = Expected(), Counter()
    stack = [Frame("main", "main", False, Counter(), (Call("main", "main", False),))]
    expected.stacks["main",]["calls"] = 1

    def close():
        frame = stack.pop()
        expected.inclusive[stack[-1].name, frame.name] += total - frame.total_at_start
        return frame.is_tail_call

    for step, following in zip(steps, steps[1:] + [steps[-1]]):
        address, target, caller = step.address - bias, following.address - bias, stack[-1].name
        text, callee = texts[address], entries.get(target)
        events = machine.run(text, step, following, ends[address] + bias) if machine else Counter()
        events["Ir"] = cost_of(text, step, following)
        expected.events[caller, address].update(events)
        expected.stacks[names_of(stack[-1].stack)] += events
        total.update(events)
        is_tail_call = text.startswith("j") and callee not in (None, stack[-1].function)
        went = text.startswith("jmp") or target != ends[address]
        expected.jumps[caller] += text.startswith(("j", "loop")) and went and not is_tail_call
        expected.atomics[caller] += text.startswith("lock")
        if text.startswith("call") or is_tail_call:
            name = callee + "'2" * any(frame.function == callee for frame in stack)
            expected.calls[caller, name] += 1
            stack.append(Frame(callee, name, is_tail_call, total.copy(),
                               stack_after(stack[-1].stack, Call(callee, name, is_tail_call))))
            expected.stacks[names_of(stack[-1].stack)]["calls"] += 1
        elif text.startswith("ret"):
            while close():
                pass
    while len(stack) > 1:
        close()
    return expected
