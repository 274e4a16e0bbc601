#!/usr/bin/env python3
"""Time the options that change what is translated, beside the default, in interleaved runs."""

from __future__ import annotations

import argparse
import sys
from statistics import geometric_mean

import harness

# Only the default could start from saved code, which would flatter it.
COMMON = ["--reuse-code=no", "-o", "options.out"]

# Name, options, the most against native, and the most against the default.
NO_LIMIT = float("inf")
CHOICES: list[tuple[str, list[str], float, float]] = [
    ("default", [], NO_LIMIT, NO_LIMIT),
    ("callers", ["--separate-callers=3", "--read-inline-info=yes"], 3.5, NO_LIMIT),
    ("off", ["--instr-atstart=no"], 1.8, NO_LIMIT),
    ("malloc", ["--separate-par=malloc:1l:32,256,4096"], NO_LIMIT, 1.1),
    ("serial", ["--threads=serial"], NO_LIMIT, 1.15),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    parser.add_argument("--runs", type=int, default=4)
    args = parser.parse_args()

    prefixes: list[list[str]] = [[]]
    prefixes += [args.tool + COMMON + options + ["--"] for _, options, _, _ in CHOICES]
    rows: list[list[float]] = []
    print(f"{'':9}", *(f"{name:>8}" for name, *_ in CHOICES))
    for name, (native, *times) in harness.best_times_on_workloads(prefixes, None, args.runs).items():
        rows.append([time / native for time in times])
        print(f"{name:9}", *(f"{ratio:7.2f}x" for ratio in rows[-1]), flush=True)

    means = [geometric_mean(column) for column in zip(*rows)]
    print(f"{'geomean':9}", *(f"{mean:7.2f}x" for mean in means))
    return int(any(mean > most or mean > most_added * means[0]
                   for mean, (_, _, most, most_added) in zip(means, CHOICES)))


if __name__ == "__main__":
    sys.exit(main())
