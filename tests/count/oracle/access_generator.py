"""Random programs that stress simulated caches. They must be linked at a fixed address."""

from count.oracle.generator import CONDITIONS, GPRS, LOW, Generator

# Lines this far apart need the same entry of the engine's table for a small cache.
ALIAS = 1 << 18
HEAP_SIZE = 6 * ALIAS


class AccessGenerator(Generator):
    def gpr(self):
        # While it simulates, the translator reserves these.
        return self.random.choice(GPRS + ["r9", "r10", "r11"] * 2)

    def pointer(self):
        base, pick = self.gpr(), self.random.choice
        offset = self.random.randrange(5) * ALIAS + pick([1024, 1088, 2048, 3000]) + pick([0, 0, 8, 27, 60])
        self.emit(f"mov {base}, offset heap + {offset}")
        return base

    def indexed(self):
        pick, base, value = self.random.choice, self.pointer(), self.gpr()
        index = pick([gpr for gpr in GPRS + ["r9", "r10", "r11"] if gpr != base])
        self.emit(f"mov {index}, {self.random.randrange(-20, 40)}")
        place = pick([f"[{base}]", f"[{base} + {index} * {pick([1, 2, 8])} + {pick([0, 5, -200])}]",
                      f"[heap + 4096 + {index} * 4]", f"[{LOW[base]} + 4]"])
        self.emit(pick([
            f"mov {value}, {place}", f"mov {place}, {LOW[value]}", f"adc {place}, {value}",
            f"movzx {LOW[value]}, word ptr {place}", f"xchg {place}, {value}", f"inc byte ptr {place}",
            f"lock cmpxchg {place}, {value}", f"vmovdqu ymm{self.vector()}, {place}",
            f"movups {place}, xmm{self.vector()}", f"cmov{pick(CONDITIONS)} {value}, {place}",
            f"bts [{base}], {index}; cmp eax, ecx", f"mov rbx, {base}; xlatb",
        ]))

    def neighbours(self):
        base = self.pointer()
        others = [gpr for gpr in GPRS if gpr != base]
        for _ in range(self.random.randrange(2, 7)):
            place, value = f"[{base} + {self.random.randrange(-3, 8) * 8}]", self.random.choice(others)
            self.emit(self.random.choice([f"mov {place}, {value}", f"mov {value}, {place}",
                                          f"add {value}, {place}"]))

    def frame(self):
        saved, size = [self.gpr() for _ in range(self.random.randrange(1, 7))], self.random.choice([8, 200])
        self.emit(*(f"push {gpr}" for gpr in saved), f"sub rsp, {size}", f"mov [rsp], {self.gpr()}",
                  f"add rsp, {size}", *(f"pop {gpr}" for gpr in saved))

    def long_string(self):
        pick = self.random.choice
        self.emit(f"mov rsi, {self.pointer()}", "push rsi", f"mov rdi, {self.pointer()}", "pop rsi",
                  f"mov ecx, {pick([1, 17, 70])}", pick(["cld", "cld", "std"]),
                  pick(["rep movsb", "rep movsq", "rep stosw", "rep lodsd", "movsq"]), "cld")

    def straight(self):
        super().straight()
        self.random.choice([self.indexed, self.indexed, self.neighbours, self.frame, self.long_string])()

    def fault(self):
        if self.faults:  # Unlike a comparison, this keeps the flags as live or as dead as they were.
            self.emit(f"mov {self.gpr()}, [0]")

    def set_up(self, tick):
        self.emit("mov rsp, offset stack")
        super().set_up(tick)

    def program(self, **shape):
        # A fault handler may see any value in the flags that are dead.
        text = super().program(**shape).replace("and eax, 0x8d5", "xor eax, eax")
        return text + f".bss\n.balign 4096\nheap: .zero {HEAP_SIZE}\nstack:\n"
