#!/usr/bin/env python3
"""Check that count's time grows no faster than the program's work."""

from __future__ import annotations

import argparse
import sys

import harness

RUNS = 5

# What is compared, the folder, the two commands, and how many times as long the second may take.
PAIRS = [
    ("100 times the depth of a coroutine", "transfers", "./fiber-deep 0.3 5", "./fiber-deep 0.3 500", 1.5),
    ("10 times the patches", "scaling", "./replace patch 3000", "./replace patch 30000", 15),
    ("10 times the calls of mprotect", "scaling", "./replace protect 3000", "./replace protect 30000", 15),
    ("10 times the new mappings", "scaling", "./replace map 3000", "./replace map 30000", 15),
    ("10 times the loads of a library", "transfers", "./dlopen 0.1", "./dlopen 1", 15),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    tool = [*parser.parse_args().tool, "-o", "growth.out"]
    has_missed = False
    for name, folder, first, second, limit in PAIRS:
        small, large = harness.best_times([[*tool, *first.split()], [*tool, *second.split()]],
                                          harness.prepare(harness.HERE / folder), RUNS)
        print(f"{name}: {large / small:.1f} times as long (limit {limit})", flush=True)
        has_missed |= large > limit * small
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
