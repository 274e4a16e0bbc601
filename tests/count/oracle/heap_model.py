"""Random steps for programs/scripted-heap.c, and a plain model of their heap events."""

import random
import struct
from collections import Counter, defaultdict
from typing import NamedTuple

FUNCTIONS = ["first", "second", "third"]
THREADS = 3
TOO_LARGE = 1 << 61


class Block(NamedTuple):
    owner: tuple  # The stack, and the allocator that its top has called.
    size: int
    thread: int


class Model:
    def __init__(self, seed, length):
        self.random = random.Random(seed)
        self.steps = []
        self.events = defaultdict(Counter)  # By event, and then by owner.
        self.stacks = [["first"] for _ in range(THREADS)]
        self.thread = 0
        self.live, self.newest = {}, {}
        for _ in range(length):
            self.random.choice([self.call, self.leave, self.switch, self.free, self.free, self.allocate,
                                self.allocate, self.resize])()
        self.add_step("x")
        self.events["LeakBytes"] = self.live_by_owner()

    def script(self):
        return b"".join(struct.pack("3q", *step) for step in self.steps)

    def add_step(self, kind, block=0, size=0):
        self.steps.append((ord(kind), block, size))

    def live_by_owner(self):
        sizes = Counter()
        for block in self.live.values():
            sizes[block.owner] += block.size
        return sizes

    def some_size(self):
        return self.random.choice([0, 1, 24, 100, self.random.randrange(5000), 200000, TOO_LARGE])

    def call(self):
        number = self.random.randrange(len(FUNCTIONS))
        self.add_step(str(number + 1))
        self.stacks[self.thread].append(FUNCTIONS[number])

    def leave(self):
        if len(self.stacks[self.thread]) > 1:
            self.add_step(")")
            self.stacks[self.thread].pop()

    def switch(self):
        if self.random.random() < 0.2:
            self.thread = self.random.randrange(THREADS)
            self.add_step("t", self.thread)

    def note_free(self, index):
        block = self.live.pop(index, None)
        if block and self.newest[block.thread] is block:
            self.events["TempAllocs"][block.owner] += 1

    def note_allocation(self, index, allocator, size):
        owner = tuple(self.stacks[self.thread]), allocator
        self.live[index] = self.newest[self.thread] = Block(owner, size, self.thread)
        self.events["Allocs"][owner] += 1
        self.events["AllocBytes"][owner] += size
        if self.live_by_owner().total() > self.events["PeakBytes"].total():
            self.events["PeakBytes"] = self.live_by_owner()

    def some_index(self):
        return self.random.choice([self.random.randrange(40), *list(self.live)[-1:]])

    def free(self):
        index = self.some_index()
        self.add_step("f", index)
        self.note_free(index)

    def allocate(self):
        index, size = self.random.randrange(40), self.some_size()
        allocator = self.random.choice(["malloc", "calloc", "memalign", "posix_memalign"])
        if index not in self.live:
            self.add_step("a" if allocator == "memalign" else allocator[0], index, size)
            if size != TOO_LARGE:
                self.note_allocation(index, allocator, size * 3 if allocator == "calloc" else size)

    def resize(self):
        index, size = self.some_index(), self.some_size()
        self.add_step("r", index, size)
        only_frees = index in self.live and not size
        if size != TOO_LARGE:
            self.note_free(index)
            if not only_frees:
                self.note_allocation(index, "realloc", size)
