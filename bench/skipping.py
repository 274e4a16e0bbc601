#!/usr/bin/env python3
"""Time what --obj-skip adds to Node under cache simulation, as a CI service runs it."""

from __future__ import annotations

import argparse
import os
import shutil
import sys

import harness

OPTIONS = ["--cache-sim=yes", "--instr-atstart=no", "-o", "skipping.out"]
# What CodSpeed passes to Node, so that each JavaScript function has a frame and a name.
NODE_FLAGS = ["--interpreted-frames-native-stack", "--always-sparkplug", "--no-opt"]
MOST_ADDED = 1.5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()

    node = os.path.realpath(shutil.which("node") or sys.exit("cannot find node"))
    work = [node, *NODE_FLAGS, "many_functions.js"]
    tool = [*args.tool, *OPTIONS]
    commands = [[*tool, "--", *work], [*tool, f"--obj-skip={node}", "--", *work]]
    plain, skipped = harness.best_times(commands, harness.prepare(harness.HERE / "skipped"), args.runs)
    print(f"Node with --obj-skip=node takes {skipped / plain:.2f} times as long as without "
          f"(at most {MOST_ADDED})")
    return int(skipped / plain > MOST_ADDED)


if __name__ == "__main__":
    sys.exit(main())
