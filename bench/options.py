#!/usr/bin/env python3
"""Time count's options against the native programs.

Every round runs every workload with every choice. So the runs behind one figure lie minutes apart,
and a noisy spell cannot hit them all.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import harness

NO_LIMIT = float("inf")


class Choice(NamedTuple):
    options: str
    most: float = NO_LIMIT  # The geometric mean against native.
    most_worst: float = NO_LIMIT
    base: str | None = None  # Another choice, and the most against that.
    most_against_base: float = NO_LIMIT


CACHES = "--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64"
CHOICES = {
    # The next four cannot start from saved code, which would flatter the default.
    "default": Choice("--reuse-code=no"),
    "callers": Choice("--separate-callers=3 --read-inline-info=yes", 3.5),
    "off": Choice("--instr-atstart=no", 1.8),
    "malloc": Choice("--separate-par=malloc:1l:32,256,4096", base="default", most_against_base=1.1),
    "serial": Choice("--threads=serial", base="default", most_against_base=1.15),
    "stacks": Choice("--stacks", 2.5, 5),
    "heap": Choice("--heap", 3),
    "caches": Choice(CACHES, 5.8),
    "estimate": Choice(f"{CACHES} --cycle-estimation=yes", base="caches", most_against_base=1.15),
    "cycles": Choice("--cycles", 8.75),
}


def time_round(prefixes: dict[str, list[str]], command: list[str], directory: Path) -> dict[str, float]:
    native = harness.run(command, directory)
    runs = {name: harness.run(prefix + command, directory) for name, prefix in prefixes.items()}
    if wrong := [name for name, run in runs.items() if run.stdout != native.stdout]:
        sys.exit(f"{command[0]} prints something else with the choice {wrong[0]}")
    return {"native": native.seconds} | {name: run.seconds for name, run in runs.items()}


def is_met(choice: Choice, slowdowns: list[float], means: dict[str, float]) -> bool:
    mean = geometric_mean(slowdowns)
    return (mean <= choice.most and max(slowdowns) <= choice.most_worst
            and mean <= choice.most_against_base * means.get(choice.base or "", NO_LIMIT))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    parser.add_argument("--choices", nargs="+", choices=CHOICES, default=list(CHOICES))
    parser.add_argument("--only", metavar="NAME,NAME", help="of the workloads")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    directory = harness.prepare(harness.HERE / "workloads")
    commands = harness.workloads(directory, args.only)
    prefixes = {name: [*args.tool, *CHOICES[name].options.split(), "-o", "options.out", "--"]
                for name in args.choices}
    rounds = [{workload: time_round(prefixes, command, directory) for workload, command in commands.items()}
              for _ in range(args.runs)]

    slowdowns: dict[str, list[float]] = {name: [] for name in prefixes}
    print(f"{'':9}", *(f"{name:>8}" for name in prefixes))
    for workload in commands:
        native = min(times[workload]["native"] for times in rounds)
        for name, column in slowdowns.items():
            column.append(min(times[workload][name] for times in rounds) / native)
        print(f"{workload:9}", *(f"{column[-1]:7.2f}x" for column in slowdowns.values()))
    means = {name: geometric_mean(column) for name, column in slowdowns.items()}
    print(f"{'geomean':9}", *(f"{mean:7.2f}x" for mean in means.values()))
    missed = [name for name, column in slowdowns.items() if not is_met(CHOICES[name], column, means)]
    if missed:
        print("Missed:", *missed)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
