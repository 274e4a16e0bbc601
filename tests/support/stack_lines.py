"""Reads the call stacks in a profile's comment lines, as docs/profiles.md describes them."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path

# For each stack, outermost function first: its own cost in each event, and its "calls".
Stacks = dict[tuple[str, ...], Counter[str]]


def read_parts(path: Path) -> list[Stacks]:
    parts: list[Stacks] = []
    names, functions, events = {"0": "???"}, {}, []
    stack: tuple[str, ...] = ()
    for line in path.read_text().splitlines():
        key, *words = line.removeprefix("# ").split(" ")
        if line.startswith("events:"):
            events = ["calls", *words]
            parts.append(defaultdict(Counter))
        elif not line.startswith("# "):
            continue
        elif key == "name:":
            names[words[0]] = " ".join(words[1:])
        elif key == "function:":
            functions[words[0]] = names[words[3]]
        elif key.isdigit():
            stack = (*stack[:int(key)], functions[words[0].split("@")[0]])
            parts[-1][stack].update(dict(zip(events, map(int, words[1:]))))
    return [{stack: +amounts for stack, amounts in part.items() if +amounts} for part in parts]


def add_up(parts: list[Stacks]) -> Stacks:
    sums: Stacks = defaultdict(Counter)
    for part in parts:
        for stack, amounts in part.items():
            sums[stack] += amounts
    return dict(sums)
