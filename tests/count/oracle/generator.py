"""Writes random programs in assembly that exercise what a translator must get right.

A program sets every register, runs its functions, and prints all registers, the flags and its data.
No value depends on an address, and no instruction leaves a flag undefined where it could be seen.
Calls and tail calls use up a shared supply of fuel, so every program ends.
"""

import random
from pathlib import Path

GPRS = "rax rcx rdx rbx rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
LOW = dict(zip(GPRS, "eax ecx edx ebx ebp esi edi".split() + [f"r{n}d" for n in range(8, 16)]))
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
DATA_SIZE = 512
FUNCTIONS = 7
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
VECTOR = "zmm" if "avx512f" in CPU_FLAGS else "ymm"
MOVE_WHOLE = "vmovdqu64" if VECTOR == "zmm" else "vmovdqu"

# Signal handlers, and macros.
RUNTIME = """
.macro FUNC name
    .type \\name, @function
\\name:
.endm
.macro END name
    .size \\name, . - \\name
.endm
.macro KERNEL number, a, b, c, d
    mov eax, \\number
    mov edi, \\a
    lea rsi, \\b
    mov edx, \\c
    mov r10d, \\d
    syscall
.endm
FUNC on_tick
    vzeroall
    ret
END on_tick
FUNC on_fault               # Adds the registers and flags to a checksum, and skips 8 bytes.
    add qword ptr [rdx + 168], 8
    mov rax, [rdx + 176]
    and eax, 0x8d5
    .irp offset, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 136, 144, 152
    rol rax, 5
    add rax, [rdx + \\offset]
    .endr
    add [rip + checksum], rax
    ret
END on_fault
FUNC restorer
    mov eax, 15
    syscall
END restorer
FUNC handle                 # The signal is in r8, and its handler in r9.
    mov [rip + action], r9
    lea rax, [rip + restorer]
    mov [rip + action + 16], rax
    KERNEL 13, r8d, [rip + action], 0, 8
    ret
END handle
"""


class Generator:
    def __init__(self, seed, faults=False):
        self.random = random.Random(seed)
        self.faults = faults
        self.lines = []
        self.tables = []
        self.labels = 0

    def emit(self, *lines):
        self.lines += lines

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def gpr(self):
        # The translator's own scratch registers come up more often.
        return self.random.choice(GPRS + ["rcx", "rcx", "rax", "rsi"])

    def vector(self):
        return self.random.choice([14, 14, 15, 15, 0, 7, 13])

    def memory(self, size=8):
        offset = self.random.randrange(0, DATA_SIZE - 64, size)
        form = self.random.choice(["[rip + data + {}]"] * 5 + ["fs:[{}]", "gs:[{}]"])
        return form.format(offset)

    def arithmetic(self):
        pick = self.random.choice
        a, b, number = self.gpr(), self.gpr(), self.random.randrange(-200, 200)
        operation = pick(["add", "sub", "adc", "sbb", "cmp"])
        self.emit(pick([
            f"{operation} {a}, {b}", f"{operation} {LOW[a]}, {number}",
            f"{operation} {a}, {self.memory()}", f"{operation} {self.memory()}, {a}",
            f"{operation} word ptr {self.memory()}, {number * 100}",
            f"{pick(['inc', 'dec', 'neg', 'not', 'bswap'])} {a}",
            f"lea {a}, [{b} + {self.gpr()} * 4 + {number}]", f"mov {a}, {b}", f"xchg {a}, {b}",
            f"mov {pick(['ah', 'ch', 'dl'])}, [rip + data + {number % 64}]",
            f"cmov{pick(CONDITIONS)} {a}, {self.memory()}",
            f"set{pick(CONDITIONS)} byte ptr {self.memory()}",
            f"lock xadd {self.memory()}, {a}", f"cmpxchg {self.memory()}, {a}",
            f"push qword ptr {self.memory()}; pop qword ptr {self.memory()}",
            f"pushfq; pop {a}; and {a}, 0x8d5; add {b}, {a}",
            f"mov [rsp - 64], {a}; jmp 1f; 1: mov {b}, [rsp - 64]",
            "cmc", "lahf", "sahf", "nop", "endbr64",
        ]))

    def vectors(self):
        pick = self.random.choice
        a, b, c = self.vector(), self.vector(), self.vector()
        width = pick(["xmm", "ymm"] if "avx2" in CPU_FLAGS else ["xmm"])
        choices = [
            f"paddq xmm{a}, xmm{b}", f"pxor xmm{a}, {self.memory(16)}", f"movss xmm{a}, xmm{b}",
            f"movhps xmm{a}, {self.memory()}", f"movq {self.gpr()}, xmm{a}",
            f"pinsrq xmm{a}, {self.gpr()}, 1", f"vmovq xmm{a}, {self.gpr()}",
            f"vpaddq {width}{a}, {width}{b}, {width}{c}",
            f"vpsubd {width}{a}, {width}{b}, {self.memory()}",
            f"vmovdqu {self.memory()}, {width}{a}", f"vinsertf128 ymm{a}, ymm{b}, xmm{c}, 1",
            f"vblendvpd ymm{a}, ymm0, [rip + data], ymm{b}", f"vptest ymm{a}, ymm{b}",
        ]
        if VECTOR == "zmm":
            choices += [f"vpaddq zmm{a}, zmm{b}, [rip + data + 64]",
                        f"kmovw k1, {LOW[self.gpr()]}; vpaddd zmm{a}{{k1}}, zmm{b}, zmm{c}"]
        rare = ["vzeroupper", f"fxsave [rip + saved]; vpaddq ymm{a}, ymm{b}, ymm{c}; "
                "fxrstor [rip + saved]" if "avx2" in CPU_FLAGS else "vzeroall"]
        self.emit(pick(choices * 3 + rare))

    def string(self):
        pick = self.random.choice
        self.emit(f"lea rsi, [rip + data + {pick([0, 8, 200])}]",
                  f"lea rdi, [rip + data + {pick([0, 3, 300])}]", f"mov ecx, {pick([0, 1, 2, 9])}",
                  pick(["rep movsb", "rep stosq", "repe cmpsb", "repne scasb", "repne cmpsw"]),
                  "mov esi, ecx", "mov edi, 1")

    def system_call(self):
        self.emit("mov eax, 24", "syscall", "mov ecx, 5", "mov r11d, 6")  # sched_yield

    def fault(self):
        if self.faults:  # Eight bytes: mov register, [0]
            self.emit(self.random.choice([f"mov {self.gpr()}, [0]", "cmp rax, [0]"]))

    def straight(self):
        for _ in range(self.random.randrange(1, 5)):
            self.random.choice([self.arithmetic, self.arithmetic, self.vectors])()

    def choice(self, depth):
        otherwise, end = self.label(), self.label()
        self.emit(f"j{self.random.choice(CONDITIONS)} {otherwise}", "nop")
        self.block(depth + 1)
        if self.random.random() < 0.5:
            self.emit(f"jmp {end}")
        self.emit(f"{otherwise}:")
        self.block(depth + 1)
        self.emit(f"{end}:")

    def loop(self, depth):
        head, end = self.label(), self.label()
        rounds = self.random.randrange(1, 10)
        if self.random.random() < 0.3:
            self.emit(f"mov ecx, {rounds - 1}", f"jrcxz {end}", f"{head}:",
                      "add rax, rcx", f"{self.random.choice(['loop', 'loopne'])} {head}", f"{end}:")
            return
        self.emit(f"push {rounds}", f"{head}:")
        self.block(depth + 1) if self.random.random() < 0.4 else self.straight()
        self.emit("dec qword ptr [rsp]", f"jnz {head}", "lea rsp, [rsp + 8]")

    def through_table(self, instruction, targets):
        """Branches to one of two targets, by the lowest bit of a register."""
        table = self.label()
        self.tables.append(f"{table}: .long {targets[0]} - {table}, {targets[1]} - {table}")
        self.emit("push rax", "push rdx", f"mov rax, {self.gpr()}", "pushfq", "and eax, 1", "popfq",
                  f"lea rdx, [rip + {table}]", "movsxd rax, dword ptr [rdx + rax * 4]",
                  "lea rax, [rdx + rax]", "mov [rip + target], rax", "pop rdx", "pop rax",
                  f"{instruction} qword ptr [rip + target]")

    def switch(self, depth):
        arms, end = [self.label(), self.label()], self.label()
        self.through_table("jmp", arms)
        for arm in arms:
            self.emit(f"{arm}:")
            self.block(depth + 1)
            self.emit(f"jmp {end}")
        self.emit(f"{end}:")

    def transfer(self, instruction):
        """Calls or jumps to any function, while there is fuel."""
        skip = self.label()
        callees = [f"f{self.random.randrange(FUNCTIONS)}" for _ in range(2)]
        self.emit("dec qword ptr [rip + fuel]", f"js {skip}")
        self.straight()
        form = self.random.random()
        if form < 0.3:
            self.through_table(instruction, callees)
        elif form < 0.6 and instruction == "jmp":
            self.emit(f"j{self.random.choice(CONDITIONS)} {callees[0]}")
        else:
            self.emit(f"{instruction} {callees[0]}")
        self.emit(f"{skip}:")

    def block(self, depth):
        for _ in range(self.random.randrange(1, 4)):
            simple = [self.straight] * 4 + [self.string, self.fault, lambda: self.transfer("call")]
            simple += [self.system_call] * (self.random.random() < 0.1)
            nested = [lambda step=step: step(depth) for step in (self.choice, self.loop, self.switch)]
            self.random.choice(simple + nested * (depth < 2))()

    def set_up(self, tick):
        self.emit("KERNEL 158, 0x1002, [rip + data], 0, 0", "KERNEL 158, 0x1001, [rip + data], 0, 0",
                  "mov r8d, 11", "lea r9, [rip + on_fault]", "call handle",
                  "mov r8d, 14", "lea r9, [rip + on_tick]", "call handle",
                  "KERNEL 38, 0, [rip + timer], 0, 0")
        self.tables.append(f"timer: .quad 0, {tick}, 0, {tick}")
        self.emit(*(f"{MOVE_WHOLE} {VECTOR}{n}, [rip + data + {n * 9}]" for n in range(16)))
        self.emit(*(f"mov {gpr}, {self.random.getrandbits(63)}" for gpr in GPRS), "cmp rax, rbx")

    def print_state(self):
        self.emit("pushfq", "pop qword ptr [rip + state]", "and qword ptr [rip + state], 0x8d5")
        self.emit(*(f"mov [rip + state + {8 + 8 * n}], {gpr}" for n, gpr in enumerate(GPRS)))
        self.emit(*(f"{MOVE_WHOLE} [rip + state + {128 + 64 * n}], {VECTOR}{n}" for n in range(16)))
        self.emit("KERNEL 1, 1, [rip + data], 2048, 0", "KERNEL 60, 0, [rip + data], 0, 0")

    def program(self, rounds=3, tick=0):
        """`tick` is the interval of a timer signal in microseconds, or 0 for none."""
        self.emit(".intel_syntax noprefix", RUNTIME, ".globl main", "FUNC main")
        self.set_up(tick)
        self.emit(f"push {rounds}", "9:", "mov qword ptr [rip + fuel], 12")
        self.emit(*(f"call f{n}" for n in range(FUNCTIONS)), "dec qword ptr [rsp]", "jnz 9b")
        self.emit("call f0")
        self.print_state()
        self.emit("END main")
        for number in range(FUNCTIONS):
            self.emit(f"FUNC f{number}")
            self.block(0)
            if self.random.random() < 0.6:
                self.transfer("jmp")
            self.straight()
            self.emit("ret", f"END f{number}")
        data = ", ".join(str(self.random.choice([0, 1, self.random.randrange(256)]))
                         for _ in range(DATA_SIZE))
        self.emit(".data", ".balign 64", f"data: .byte {data}", "checksum: .zero 64",
                  "state: .zero 1472", "saved: .zero 512", "fuel: .quad 0", "target: .quad 0",
                  "action: .quad 0, 0x14000004, 0, -1", *self.tables,
                  '.section .note.GNU-stack, "", @progbits')
        return "\n".join(self.lines) + "\n"
