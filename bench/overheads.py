#!/usr/bin/env python3
"""Measure what count_speed.py does not: start-up, peak memory, and how threads scale."""

from __future__ import annotations

import argparse
import sys

import harness
from memory import peak_of_command, peak_under_count

PEER = ["valgrind", "-q", "--tool=callgrind"]
RUNS = 9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    tool = parser.parse_args().tool
    out = "--callgrind-out-file=overheads.out"
    directory = harness.prepare(harness.HERE / "workloads")
    scaling = harness.prepare(harness.HERE / "scaling")

    ours, peer = harness.best_times([[*tool, out, "/bin/true"], [*PEER, out, "/bin/true"]], directory, RUNS)
    start_up = ours / peer
    print(f"/bin/true: {ours * 1000:.0f} ms, {start_up:.2f} of Callgrind's {peer * 1000:.0f} ms", flush=True)

    cc1 = harness.workloads(directory, "cc1")["cc1"]
    ours, peer = peak_under_count(tool, cc1, directory), peak_of_command([*PEER, out, *cc1], directory)
    memory = ours / peer
    print(f"peak memory on cc1: {ours:.0f} MiB, {memory:.2f} of Callgrind's {peer:.0f} MiB "
          f"(natively {peak_of_command(cc1, directory):.0f} MiB)", flush=True)

    with_stacks = peak_under_count([*tool, "--stacks"], cc1, directory)
    print(f"the same with --stacks: {with_stacks:.0f} MiB", flush=True)

    # A run that saves code, or starts from it, has another peak.
    short, long = (peak_under_count([*tool, "--reuse-code=no"], ["./busy", "1", rounds], scaling)
                   for rounds in ("200", "2000"))
    print(f"peak memory for ten times the work: {long:.1f} MiB, {long / short:.2f} of {short:.1f} MiB")

    one, two, native_one, native_two = harness.best_times(
        [[*prefix, "./busy", threads, "1000"] for prefix in ([*tool, out], []) for threads in "12"],
        scaling, RUNS)
    print(f"two busy threads: {two / one:.2f} times as long as one that does half the work "
          f"(natively {native_two / native_one:.2f})")
    return int(start_up > 0.1 or memory >= 1 or with_stacks >= 500 or long / short > 1.05
               or two / one > 1.2)


if __name__ == "__main__":
    sys.exit(main())
