#!/usr/bin/env python3
"""Time what the options of CI services add to cache simulation, in interleaved runs."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from statistics import geometric_mean

import harness

CACHES = ["--cache-sim=yes", "-o", "services.out"]
# What CodSpeed passes to Node, so that each JavaScript function has a frame and a name.
NODE_FLAGS = ["--interpreted-frames-native-stack", "--always-sparkplug", "--no-opt"]


def both(tool: list[str], option: str) -> list[list[str]]:
    """What runs a command under cache simulation, without the option and with it."""
    return [[*tool, *CACHES, "--"], [*tool, *CACHES, option, "--"]]


def added_by_cycle_estimation(tool: list[str], runs: int, only: str | None) -> float:
    times = harness.best_times_on_workloads(both(tool, "--cycle-estimation=yes"), only, runs)
    ratios = []
    for name, (plain, estimated) in times.items():
        ratios.append(estimated / plain)
        print(f"{name:9}{plain:6.2f} s, with --cycle-estimation {ratios[-1]:5.2f} times that", flush=True)
    return geometric_mean(ratios)


def added_by_skipping(tool: list[str], runs: int) -> float:
    node = os.path.realpath(shutil.which("node") or sys.exit("cannot find node"))
    commands = [[*prefix, node, *NODE_FLAGS, "many_functions.js"]
                for prefix in both([*tool, "--instr-atstart=no"], f"--obj-skip={node}")]
    plain, skipped = harness.best_times(commands, harness.prepare(harness.HERE / "skipped"), runs)
    return skipped / plain


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--only", metavar="NAME,NAME")
    args = parser.parse_args()

    estimation = added_by_cycle_estimation(args.tool, args.runs, args.only)
    print(f"--cycle-estimation takes {estimation:.2f} times as long as cache simulation alone (at most 1.15)")
    skipping = added_by_skipping(args.tool, max(args.runs, 5))
    print(f"Node with --obj-skip=node takes {skipping:.2f} times as long as without (at most 1.5)")
    return int(estimation > 1.15 or skipping > 1.5)


if __name__ == "__main__":
    sys.exit(main())
