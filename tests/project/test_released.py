"""The compatibility promises hold against each release, which has a folder in released/.

A file that a release stored gives the figures that it gave then, in JSON that has at least the members
that it had then. Every option and library symbol of a release still exists.

To add a release, record released/program.c into a new folder under the names in QUERIES, and then note
its answers, in tests/: python3 -m project.test_released project/released/NAME
"""

import gzip
import json
import re
import subprocess
import sys
import unittest
from pathlib import Path

from support import EVERYCALL, TESTS

ANSWERS = "answers.json.gz"
COMMANDS = ["count", "trace", "report", "diff", "view", "export", "pgo", "control", "config"]
QUERIES = ["report calls.trace", "report --tree calls.trace", "report --slowest=frame calls.trace",
           "report --by=thread calls.trace", "report --window=5ms..10ms calls.trace", "report flight.trace",
           "report translated.trace", "report counts.out", "report --by=line counts.out",
           "diff calls.trace flight.trace"]


def output(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def library_symbols():
    directory = re.search(r"-L(\S+)", output(EVERYCALL, "config", "--libs"))[1]
    return output("nm", "-D", "--defined-only", f"{directory}/libeverycall.so.1").split()[2::3]


def answers(release):
    """What this build answers. A set of names is a dictionary, so that a later one may have more."""
    found = {"symbols": dict.fromkeys(library_symbols(), 1)}
    for command in COMMANDS:
        found[command] = dict.fromkeys(re.findall(r"--[\w-]+", output(EVERYCALL, command, "--help")), 1)
    for query in QUERIES:
        found[query] = json.loads(output(EVERYCALL, *query.split(), "--format=json", cwd=release))
        del found[query]["notes"]  # Their wording is not promised.
    return found


def losses(old, new, where=""):
    """Yields each place where `new` does not hold what `old` does."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from losses(value, new.get(key), f"{where}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(new) >= len(old):
        for index, value in enumerate(old):
            yield from losses(value, new[index], f"{where}/{index}")
    elif old != new:
        yield f"{where} was {str(old)[:60]}, and is {str(new)[:60]}"


class Released(unittest.TestCase):
    def test_each_release_gets_the_answers_that_it_gave(self):
        stored = sorted(TESTS.glob(f"project/released/*/{ANSWERS}"))
        self.assertTrue(stored)
        for file in stored:
            with self.subTest(release=file.parent.name):
                then = json.loads(gzip.decompress(file.read_bytes()))
                self.assertEqual(list(losses(then, answers(file.parent)))[:10], [])

    def test_an_answer_may_gain_members_but_not_lose_or_change_them(self):
        old = {"rows": [{"calls": 1}]}
        self.assertFalse(list(losses(old, {"rows": [{"calls": 1, "more": 2}, {}], "other": 3})))
        for new in {}, {"rows": []}, {"rows": [{}]}, {"rows": [{"calls": 2}]}:
            self.assertTrue(list(losses(old, new)), new)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / ANSWERS).write_bytes(gzip.compress(json.dumps(answers(folder)).encode()))
