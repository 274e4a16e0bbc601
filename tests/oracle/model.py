"""Turns a single-stepper's trace into the profile that the manual promises, in the plainest way."""

import re
import struct
import subprocess
from collections import Counter
from dataclasses import dataclass

ZERO_FLAG = 0x40


@dataclass
class Frame:
    function: str
    name: str  # With its recursion level.
    is_tail_call: bool
    total_at_start: int


def disassemble(program):
    """Return the text of each instruction, and the name of each function, by address."""
    listing = subprocess.run(["objdump", "-d", "--no-show-raw-insn", program], check=True,
                             capture_output=True, text=True).stdout
    texts = {int(address, 16): text for address, text in re.findall(r"(?m)^ *(\w+):\t(.*)", listing)}
    entries = {int(address, 16): name for address, name in re.findall(r"(?m)^(\w+) <(.*)>:", listing)}
    return texts, entries


def cost_of(text, before, after):
    """A rep instruction costs its iterations, and one more if the count is what ends it."""
    if not text.startswith("rep") or before[2] == 0:
        return 1
    iterations = before[2] - after[2]
    if text.startswith(("repz", "repnz")) and bool(after[3] & ZERO_FLAG) != text.startswith("repz"):
        return iterations
    return iterations + 1


def expected_profile(program, trace):
    """Return {(function, address): cost}, {(caller, callee): (calls, inclusive cost)}, and for each
    function its jumps that went somewhere and its atomic instructions."""
    texts, entries = disassemble(program)
    steps = list(struct.iter_unpack("4Q", trace))
    bias = steps[0][0] - next(address for address, name in entries.items() if name == "main")
    steps = [step for step, previous in zip(steps, [None] + steps)
             if not (previous and previous[0] == step[0] and texts[step[0] - bias].startswith("rep"))]

    costs, calls, inclusive, jumps, atomics = (Counter() for _ in range(5))
    after = dict(zip(texts, list(texts)[1:]))
    stack, total = [Frame("main", "main", False, 0)], 0

    def close():
        frame = stack.pop()
        inclusive[stack[-1].name, frame.name] += total - frame.total_at_start
        return frame.is_tail_call

    for step, following in zip(steps, steps[1:] + [steps[-1]]):
        text, callee = texts[step[0] - bias], entries.get(following[0] - bias)
        cost = cost_of(text, step, following)
        costs[stack[-1].name, step[0] - bias] += cost
        total += cost
        is_tail_call = text.startswith("j") and callee not in (None, stack[-1].function)
        went = text.startswith("jmp") or following[0] - bias != after.get(step[0] - bias)
        jumps[stack[-1].name] += text.startswith(("j", "loop")) and went and not is_tail_call
        atomics[stack[-1].name] += text.startswith("lock")
        if text.startswith("call") or is_tail_call:
            name = callee + "'2" * any(frame.function == callee for frame in stack)
            calls[stack[-1].name, name] += 1
            stack.append(Frame(callee, name, is_tail_call, total))
        elif text.startswith("ret"):
            while close():
                pass
    while len(stack) > 1:
        close()
    return costs, {arc: (count, inclusive[arc]) for arc, count in calls.items()}, +jumps, +atomics
