"""`everycall pgo -- PROGRAM`: which processes it covers, and how it ends."""

import re
import signal
from collections import Counter

from count.oracle import generator
from pgo.scenario import CLANG, PROGRAMS, PgoScenario, heads
from support import EVERYCALL, TIERS, needs, seeds


class Processes(PgoScenario):
    def setUp(self):
        super().setUp()
        self.build("processes.c", "gcc -pthread -Wl,--build-id")

    def calls(self, *command, **options):
        return heads(self.written(*command, **options))["work"]

    def test_every_call_counts_once(self):
        for way, calls in (("threads", 4001), ("fork", 121), ("failed-exec", 131), ("requests", 401)):
            for cache in ("256M", "24K"):
                with self.subTest(way=way, cache=cache):
                    self.assertEqual(self.calls(f"--code-cache-size={cache}", "./prog", way), calls)

    def test_a_signal_handler_is_called_from_outside(self):
        counts = heads(self.written("./prog", "raise", int(signal.SIGUSR1)))
        self.assertEqual((counts["on_signal"], counts["work"]), (1, 1 + signal.SIGUSR1))

    def test_a_script_adds_up_its_processes(self):
        script = "./prog; ./prog threads & ./prog fork | cat; wait; exec env ./prog"
        self.assertEqual(self.calls("sh", "-c", script), 1 + 4001 + 121 + 1)
        self.assertEqual(self.files(), ["out", "prog"])

    def test_copies_count_and_other_builds_do_not(self):
        for flag in ("--build-id", "--build-id=none"):
            self.build("processes.c", f"gcc -pthread -Wl,{flag}")
            self.shell(f"mkdir -p other; gcc -O1 -pthread -Wl,{flag} '{PROGRAMS}/processes.c' -o other/prog")
            done = self.pgo("sh", "-c", "strip prog -o copy; ./copy; ./prog; other/prog")
            self.assertRegex(done.stderr, "also used .*/other/prog, which is another build")
            self.assertEqual(heads(self.text("out"))["work"], 2)
        self.refused("the command used .*/other/prog, which is another build", "other/prog")

    def test_a_shared_library(self):
        self.build("processes.c", "gcc -shared -fPIC", "libwork.so")
        self.write("user.c", "void work(void); int main(void) { work(); work(); }")
        self.write("loader.c", """
            #include <dlfcn.h>
            int main(void) {
                for (int i = 0; i < 5; i++) {
                    void *library = dlopen("./libwork.so", RTLD_NOW);
                    ((void (*)(void))dlsym(library, "work"))();
                    dlclose(library);
                }
            }""")
        self.shell("gcc user.c ./libwork.so -o user; gcc loader.c -o loader")
        self.assertEqual(self.calls("sh", "-c", "./user; ./loader", binary="libwork.so"), 7)

    def test_a_process_that_outlives_the_first_is_added_when_it_ends(self):
        self.shell("mkfifo go")
        done = self.pgo("./prog", "late")
        before = heads(self.text("out"))["work"]
        self.write("go", "!")
        self.assertEqual((done.returncode, before), (0, 1))
        self.assertIn("some processes are still running", done.stderr)
        self.wait_until(lambda: heads(self.text("out"))["work"] == 501, "the late counts")

    def test_it_ends_as_the_program_does_and_still_writes(self):
        for words, status in ((("exit", 3), 3), (("raise", 15), -15), (("raise", 9), -9)):
            self.write("out", "")
            self.assertEqual(self.pgo("./prog", *words).returncode, status)
            self.wait_until(lambda: heads(self.text("out")).get("work") == 1, "the profile")

    def test_a_program_that_cannot_start(self):
        self.write("text", "")
        self.assertEqual([self.pgo(name).returncode for name in ("./missing", "./text")], [127, 126])
        self.assertEqual(self.files(), ["prog", "text"])

    def test_failures_of_its_own(self):
        self.refused("no code of prog ran", "true")
        self.assertEqual(self.refused("cannot write no/out", "-o", "no/out", "echo", "ran").stdout, "")
        self.refused("prog was overwritten during the run", "sh", "-c", "./prog; echo >>prog")
        self.shell("strip prog")
        self.assertEqual(self.refused("no debug information", "echo", "ran").stdout, "")

    def test_names_of_the_output(self):
        expected = self.written("./prog")
        done = self.run_here(EVERYCALL, "pgo", "--binary=prog", "-o", "100%.prof",
                             "sh", "-c", "cd /; $OLDPWD/prog")
        self.assertRegex(done.stderr, r"^everycall: wrote 100%.prof from \d+ instructions of prog\n$")
        self.assertEqual(self.text("100%.prof"), expected)
        self.assertEqual(self.pgo("-o", "-", "./prog").stdout, expected)


@needs("clang-19")
class Counts(PgoScenario):
    def test_a_string_instruction_counts_once(self):
        self.build("flow.c")
        body = re.search(r"^fill:.*\n((?: .*\n)+)", self.written("./prog"), re.M)[1]
        self.assertEqual(set(re.findall(r": (\d+)", body)), {"12"})

    def test_large_counts_are_scaled_and_small_ones_stay(self):
        self.write("long.c", """int main(void) {
            _Pragma("clang loop unroll_count(16)") for (long i = 0; i < 4800000000; i++) __asm__ volatile("");
            return 0;
        }""")
        self.shell(f"{CLANG} -O2 -g long.c -o prog")
        profile = self.written("./prog")
        self.assertEqual(max(map(int, re.findall(r": (\d+)", profile))), 4_800_000_000 // 5)
        self.assertEqual(heads(profile), {"main": 1})
        self.assertIn("\n 2: 1\n", profile)

    def test_builds_that_fit_no_profile_draw_a_warning(self):
        self.shell(f"clang-19 -O2 -gline-tables-only '{PROGRAMS}/inline.c' -o prog")
        self.assertIn("add -fdebug-info-for-profiling", self.pgo("./prog").stderr)
        self.build("inline.c", f"{CLANG} -fpseudo-probe-for-profiling")
        self.assertIn("write --format=unsymbolized", self.pgo("./prog").stderr)


def pairs(pattern, text):
    """The counts of the lines that give two addresses and a count."""
    found = Counter()
    for first, second, count in re.findall(pattern, text, re.M):
        found[int(first, 16), int(second, 16)] += int(count)
    return found


def sums(counts, end, below):
    """Adds up by one end of the pairs, where that is not below an address."""
    found = Counter()
    for pair, count in counts.items():
        found[pair[end]] += count * (pair[end] >= below)
    return +found


class RandomPrograms(PgoScenario):
    """A run has the ranges and branches of a single-stepper's trace. EVERYCALL_SEEDS tries more."""

    def both(self, cache, *words):
        return self.written("--perf-script=trace", *words), self.written(
            f"--code-cache-size={cache}", *words, "./prog", errors="replace")

    def check(self, cache):
        # The trace lacks the first and the last range, which are in main, before the other functions.
        functions = int(re.search(r"(\w+) t f0", self.shell("nm prog"))[1], 16)
        traced, counted = self.both(cache, "--format=unsymbolized", "--use-offset=no")
        for pattern, end in (("-", 0), ("-", 1), ("->", 1)):
            expected, found = (pairs(rf"^(\w+){pattern}(\w+):(\d+)", text) for text in (traced, counted))
            self.assertEqual(sums(found, end, functions), sums(expected, end, functions))
        self.assertLessEqual({branch for branch in found.items() if branch[0][0] != 1}, set(expected.items()))
        for tier in TIERS:
            self.assertEqual(self.written(tier, "--format=unsymbolized", "--use-offset=no", "./prog",
                                          errors="replace"), counted, tier)
        traced, counted = (pairs(r"^B (\w+) (\w+) (\d+)", text) for text in self.both(cache, "--format=bolt"))
        self.assertEqual(counted, traced)

    def test_ranges_and_branches(self):
        for seed in seeds(12):
            with self.subTest(seed=seed):
                self.write("prog.s", generator.Generator(seed).program())
                self.shell(f"gcc -nostdlib -Wl,-e,main {('-static-pie', '-static')[seed % 2]} prog.s -o prog")
                self.record()
                self.check("3K" if seed % 3 == 0 else "256M")
