#!/usr/bin/env python3
"""Time --heap beside heaptrack on programs that allocate much, and measure how its memory grows."""

from __future__ import annotations

import argparse
import sys

import harness
from memory import peak_under_count

PEER = ["heaptrack", "--output", "heaptrack.out"]
ROUNDS = 30
COMMANDS = {
    "churn": ["./churn"],
    "containers": ["./containers", str(ROUNDS), "1"],
    "containers, two threads": ["./containers", str(ROUNDS), "2"],
}
LEAST_SPEEDUP = 2  # On churn.
MOST_GROWTH = 1.05


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    tool = [*args.tool, "--heap"]
    directory = harness.prepare(harness.HERE / "allocations")

    speedups = {}
    for name, command in COMMANDS.items():
        native, ours, peer = harness.best_times(
            [command, [*tool, "-o", "heap.out", *command], PEER + command], directory, args.runs)
        speedups[name] = peer / ours
        print(f"{name}: {ours / native:.2f} times native, and {peer / ours:.2f} times as fast as "
              f"heaptrack ({peer / native:.2f} times native)", flush=True)

    few, many = (peak_under_count(tool, ["./containers", str(rounds), "1"], directory)
                 for rounds in (ROUNDS // 3, ROUNDS // 3 * 10))
    print(f"peak memory for ten times the allocations: {many:.1f} MiB, {many / few:.2f} of {few:.1f} MiB")
    return int(speedups["churn"] < LEAST_SPEEDUP or many / few > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
