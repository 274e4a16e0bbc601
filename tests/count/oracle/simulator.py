"""The cache and branch models of the manual, in the plainest way, on objdump's Intel syntax."""

import re
from collections import Counter, defaultdict

NAMES = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
SIZES = {"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}
OPERAND = re.compile(r"(?:(\w+) (?:PTR|BCST) )?(?:(\w+):)?(?:\[(.*?)\]|(?<=:)(0x\w+))")
ONLY_READ = ("cmp", "cmps", "test", "bt", "push", "call", "jmp", "xlat")
DIRECTION_FLAG = 0x400


class Cache:
    def __init__(self, geometry):
        size, self.ways, self.line_size = geometry
        self.sets = [[] for _ in range(size // self.ways // self.line_size)]

    def misses(self, address, size):
        missed = False
        for line in range(address // self.line_size, (address + size - 1) // self.line_size + 1):
            lines = self.sets[line % len(self.sets)]
            missed |= line not in lines
            lines[:] = ([line] + [other for other in lines if other != line])[:self.ways]
        return missed


def signed(value, size):
    value &= (1 << 8 * size) - 1
    return value - (value >> 8 * size - 1 << 8 * size)


class Machine:
    """`segment_base` is that of both fs and gs."""

    def __init__(self, geometries, segment_base):
        self.instructions, self.data, self.last = map(Cache, geometries)
        self.segment_base = segment_base
        self.counters, self.targets, self.history = Counter(), defaultdict(int), 0

    def operands(self, text, registers):
        """Yields the address and size of each operand in memory, and whether it is the first."""
        for match in OPERAND.finditer(text):
            size, segment, formula, absolute = match.groups()
            address = eval(formula or absolute, {}, registers) % (1 << 64)
            if formula and re.search(r"\be..\b|\br\d+d\b", formula):
                address %= 1 << 32
            yield (address + self.segment_base * (segment in ("fs", "gs")), SIZES.get(size),
                   "," not in text[:match.start()])

    def accesses(self, text, step, following, end):
        """Returns (event, address, size) for each."""
        registers = dict(zip(NAMES, step.registers), rip=end)
        registers.update({f"e{name[1:]}" if name[1].isalpha() else name + "d": registers[name] % (1 << 32)
                          for name in NAMES})
        words = text.split()
        name = words[words[0] in ("lock", "rep", "repz", "repnz")]
        operands = [] if name in ("lea", "nop") else list(self.operands(text, registers))
        if name in ("fxsave", "fxrstor"):
            pieces = [(0, min(64, self.data.line_size)), (24, 8), *((160 + 16 * n, 16) for n in range(16))]
            return [("Dw" if name == "fxsave" else "Dr", operands[0][0] + at, size) for at, size in pieces]
        found = []
        for address, size, is_first in operands:
            other = text.rsplit(",", 1)[-1].strip()
            if name in ("bt", "bts") and other in registers:
                address, size = address + signed(registers[other], size) // 8, 1
            address += registers["rax"] % 256 * (name == "xlat")
            if words[0] == "lock" and name != "cmpxchg" or name == "xchg":
                found.append(("Dr", address, size))
            writes = is_first and name not in ONLY_READ or name == "xchg"
            found.append(("Dw" if writes else "Dr", address, size))
        if name in ("push", "pushf", "call"):
            found.append(("Dw", step.stack - 8, 8))
        if name in ("pop", "popf", "ret"):
            found.append(("Dr", step.stack, 8))
        found.sort(key=lambda access: access[0])
        if not words[0].startswith("rep"):
            return found
        sign = -1 if step.flags & DIRECTION_FLAG else 1
        return [(event, address + sign * size * n, size)
                for n in range(step.count - following.count) for event, address, size in found]

    def predict(self, text, step, following, end):
        if re.match(r"j(?!mp)|loop", text):
            # A branch to the next instruction would look untaken; the programs have none.
            taken, key = following.address != end, (self.history, step.address % 128)
            state = self.counters[key]
            self.counters[key] = min(state + 1, 3) if taken else max(state - 1, 0)
            self.history = (2 * self.history + taken) % 128
            return {"Bc": 1, "Bcm": int((state >= 2) != taken)}
        if re.match(r"(jmp|call) +(QWORD|r)", text):
            predicted, self.targets[step.address % 512] = self.targets[step.address % 512], following.address
            return {"Bi": 1, "Bim": int(predicted != following.address)}
        return {}

    def run(self, text, step, following, end):
        """Returns the events of one instruction, which ends at the address `end`."""
        events, text = Counter(), text.split("#")[0]
        if self.instructions.misses(step.address, end - step.address):
            events.update(I1mr=1, ILmr=int(self.last.misses(step.address, end - step.address)))
        for event, address, size in self.accesses(text, step, following, end):
            events[event] += 1
            if self.data.misses(address, size):
                events["D1m" + event[1]] += 1
                events["DLm" + event[1]] += self.last.misses(address, size)
        events.update(self.predict(text, step, following, end))
        return +events
