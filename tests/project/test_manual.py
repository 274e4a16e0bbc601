"""The manual's examples run, and the options, files and pages that it names exist.

Examples are the lines of sh blocks, and the lines after `$ ` in any block. Those of a page run in
order, in a directory that has the files which PREPARATIONS makes for it.
"""

import os
import re
import shutil
import unittest

from support import BUILD, TESTS, Scenario, options_of

TOP = TESTS.parent
PAGES = [TOP / "README.md", TOP / "CONTRIBUTING.md", *sorted(TOP.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)

# Blocks with these are only read: they are synopses, need a remote, the checkout or a server, or trace a job.
BLOCK_NOT_RUN = re.compile(r"\[OPTIONS\]|\bPID\b|^git |\bcd tests|/proc/\$!|redis-server", re.M)
# These build the project, wait for a person, or need hardware that records branches.
COMMAND_NOT_RUN = re.compile(r"^(sudo|make|export|kcachegrind|ssh|gdb|man|everycall view) |record -b|brstack")

# An example is skipped if it lacks one of these programs. Any other that is not found is misspelt.
OPTIONAL_PROGRAMS = {"babeltrace2", "callgrind_annotate", "clang", "clang-19", "go", "jq", "llvm-bolt",
                     "llvm-profgen-19", "perf", "perf2bolt", "valgrind"}

WORDS = "gcc -g -O1 examples/words.c -o prog && everycall count -q -o callgrind.out.4711 ./prog\n"
GAME = (f"g++ -g -O2 $(everycall config --cflags) '{TESTS}/trace/programs/game.cpp' "
        "$(everycall config --libs) -o game && everycall trace -q ./game\n")
PREPARATIONS = {
    "attribution": f"cp '{TOP}'/bench/workloads/mixed.* .; g++ -g -O2 examples/accounts.cpp -o accounts",
    "choosing": f"cp -r '{TESTS}'/trace/programs/choices/* .; cp examples/frames.c game.c",
    "cycles": WORDS,
    "export": WORDS + "cp callgrind.out.4711 rank-0.out; cp callgrind.out.4711 rank-1.out\n"
                      "perf record ./prog",
    "inputs": WORDS + "cp callgrind.out.4711 words.out",
    "pgo": "cp examples/pgo/* .",
    "simulation": WORDS,
    "trace-exports": GAME,
    "view": WORDS,
}


def examples(page):
    """Yields each command with the output that the page shows for it."""
    for language, block in BLOCK.findall(page.read_text()):
        lines = re.sub(r"\\\n|(?<=\|)\n", " ", block)
        if language != "sh":
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", lines, re.M)
        elif not BLOCK_NOT_RUN.search(block):
            yield from ((line, "") for line in lines.splitlines() if line)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Text(unittest.TestCase):
    def test_links_resolve(self):
        for page in PAGES:
            prose = BLOCK.sub("", page.read_text())
            for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, link=file, anchor=anchor):
                    target = page.parent / file if file else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_named_files_exist(self):
        path = r"(?<![\w/.-])(?:\w+/)+[\w*.-]+\.(?:[chS]|cpp|py|sh|js|md|awk|txt)\b"
        ours = {entry.name: parent for parent in (TESTS, TOP / "src", TOP) for entry in parent.iterdir()}
        for page in PAGES:
            for name in re.findall(path, page.read_text()):
                parent = ours.get(name.split("/")[0])
                if parent and "NAME" not in name:
                    with self.subTest(page=page.name, file=name):
                        self.assertTrue(any(parent.glob(name)) or any(TOP.glob(f"src/{name}")))

    def test_named_options_exist(self):
        for page in PAGES:
            text = page.read_text().replace("\\\n", "")
            for command, rest in re.findall(r"(?:^|[`(/$|&] ?)everycall ([a-z]+)( -[^`|)&;\n]*)", text, re.M):
                for option in re.findall(r" (--[a-z-]*[a-z]|--[A-Z][A-Z1])", rest.split(" -- ")[0]):
                    with self.subTest(page=page.name, command=command, option=option):
                        self.assertIn(option, [name.rstrip("*") for name in options_of(command)])

    def test_named_make_targets_exist(self):
        targets = re.findall(r"^([\w-]+):", (TOP / "Makefile").read_text(), re.M)
        for page in TOP.glob("*.md"):
            text = page.read_text()
            for target in re.findall(r"(?:^|`)make ([a-z][\w-]*)(?=`|$|  | [A-Z]+=)", text, re.M):
                self.assertIn(target, targets, page.name)


class Examples(Scenario):
    def run_example(self, script):
        path = f"{BUILD}:{os.environ['PATH']}:/usr/lib/llvm-19/bin"
        # Given a pipe, perf record would write its samples there.
        done = self.run_here("bash", "-ec", f"exec </dev/null >/dev/null\n{script}",
                             env={**os.environ, "PATH": path}, errors="replace")
        if missing := set(re.findall(r"(\S+): command not found", done.stderr)):
            self.assertLessEqual(missing, OPTIONAL_PROGRAMS, script)
            self.skipTest(f"needs {' '.join(sorted(missing))}")
        if lack := re.search(r"cannot find instrument_attribute\S+|"
                             r"Access to performance monitoring|No permission to enable", done.stderr):
            self.skipTest(lack[0])
        return done

    def test_a_misspelt_command_fails(self):
        with self.assertRaises(AssertionError):
            self.run_example("evrycall --version | cat")

    def check_page(self, page):
        shutil.copytree(TOP / "examples", self.directory / "examples")
        (self.directory / "build").symlink_to(BUILD)
        done = self.run_example(PREPARATIONS.get(page.stem, ""))
        self.assertEqual(done.returncode, 0, done.stderr)
        variables = ""
        for command, shown in examples(page):
            if re.fullmatch(r'\w+="[^"]*"', command):
                variables += command + "\n"
            elif not COMMAND_NOT_RUN.search(command):
                done = self.run_example(variables + command)
                shows_this_error = done.stderr and done.stderr == shown
                self.assertTrue(done.returncode == 0 or shows_this_error, f"{command}\n{done.stderr}")


def add_test(page):
    setattr(Examples, "test_" + page.stem.replace("-", "_"), lambda self: self.check_page(page))


for each_page in PAGES:
    if any(examples(each_page)):
        add_test(each_page)
