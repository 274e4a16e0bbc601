#!/usr/bin/env python3
"""How well does --cycles predict native user time, beside instruction counts?

A perfect event would take the same time in every workload. So an event's error is the geometric
standard deviation, over the workloads, of the time for each of its counts.
"""

from __future__ import annotations

import argparse
import math
import resource
import statistics
import sys
from pathlib import Path

import harness

sys.path.insert(0, str(harness.HERE.parent / "tests/support"))
import callgrind_format  # noqa: E402

PARTS = ["Executing", "Waiting", "Mispredicting"]
MOST_SHARE_OF_ERROR = 0.5


def user_seconds(command: list[str], directory: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    harness.run(command, directory)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def error(times: list[float]) -> float:
    return math.exp(statistics.stdev(map(math.log, times))) - 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    parser.add_argument("--workloads", type=Path, default=harness.HERE / "workloads",
                        help="bench/cycles has those that the model was fitted to")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    directory = harness.prepare(args.workloads)
    by_count: list[float] = []
    by_cycles: list[float] = []
    print(f"{'':14}{'ns/Ir':>8}{'ns/cycle':>10}", *(f"{part:>14}" for part in PARTS))
    for name, command in harness.workloads(directory, None).items():
        # The kernel divides a run's time between user and system by samples, so it errs both ways.
        times = sorted(user_seconds(command, directory) for _ in range(args.runs))
        seconds = statistics.median_low(times[:3])
        harness.run([*args.tool, "--cycles", "-o", "fit.out", "--", *command], directory)
        [part] = callgrind_format.read(directory / "fit.out")
        by_count.append(1e9 * seconds / part.totals["Ir"])
        by_cycles.append(1e9 * seconds / part.totals["Cycles"])
        print(f"{name:14}{by_count[-1]:8.3f}{by_cycles[-1]:10.3f}",
              *(f"{part.totals[event] / part.totals['Cycles']:14.0%}" for event in PARTS), flush=True)
    print(f"error: {error(by_cycles):.0%} by Cycles, {error(by_count):.0%} by Ir")
    return int(error(by_cycles) > MOST_SHARE_OF_ERROR * error(by_count))


if __name__ == "__main__":
    sys.exit(main())
