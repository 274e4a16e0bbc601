"""count --heap, against arithmetic, a plain model and DHAT.

EVERYCALL_SEEDS sets how many random scripts are tried.
"""

import json
import os
import re
import signal
from collections import Counter

from count.oracle.heap_model import FUNCTIONS, Model
from support import EVERYCALL, TESTS, Scenario, needs, seeds, self_costs

SEEDS = seeds(3)
EVENTS = ["Allocs", "AllocBytes", "TempAllocs", "PeakBytes", "LeakBytes"]


def totals(part):
    return [part.totals[event] for event in EVENTS]


def inclusive(part, name):
    """The five events on the calls of the function's outermost activations."""
    calls = [arc for (_, callee), arc in part.arcs.items() if callee.name == name]
    return [sum(arc.inclusive[event] for arc in calls) for event in EVENTS]


class Heap(Scenario):
    def stacks(self, event):
        done = self.run_here(EVERYCALL, "export", "-f", "folded", "-e", event, "out")
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = (line.rsplit(" ", 1) for line in done.stdout.splitlines())
        return {tuple(stack.split(";")): int(amount) for stack, amount in lines}


class RandomScripts(Heap):
    SOURCE = TESTS / "count/programs/scripted-heap.c"

    def check(self, model):
        part = self.read()
        source = self.SOURCE.read_text().splitlines()
        for event in EVENTS:
            stacks, lines, calls = Counter(), Counter(), Counter()
            for (stack, allocator), amount in model.events[event].items():
                stacks[stack] += amount
                lines[stack[-1], allocator] += amount
                calls.update(dict.fromkeys(stack, amount))

            found = Counter()
            for stack, amount in self.stacks(event).items():
                if stack[-1] in FUNCTIONS:
                    found[tuple(name for name in stack if name in FUNCTIONS)] += amount
            self.assertEqual(found, stacks, event)
            found = Counter()
            for (function, line), cost in part.line_cost.items():
                if (name := function.name.removesuffix("'2")) in FUNCTIONS and cost[event]:
                    found[name, re.search(r"(\w+)\(", source[line.number - 1])[1]] += cost[event]
            self.assertEqual(found, lines, event)
            found = Counter({name: inclusive(part, name)[EVENTS.index(event)] for name in FUNCTIONS})
            self.assertEqual(found, calls, event)

    def test_stacks_lines_and_calls_equal_the_models(self):
        self.compile(self.SOURCE.name, "-g -O1 -pthread -fno-builtin")
        for seed in SEEDS:
            model = Model(seed, 1500)
            (self.directory / "script").write_bytes(model.script())
            for option in ["--code-cache-size=256M", "--code-cache-size=24K", "--cache-sim=yes",
                           "--obj-skip=libc.so.6"][:4 if seed < 1 else 2]:
                with self.subTest(seed=seed, option=option), open(self.directory / "script") as script:
                    done = self.count("-q", "-o", "out", "--heap", option, "./prog", stdin=script)
                    self.assertEqual((done.returncode, done.stderr), (0, ""))
                    self.check(model)


class Allocators(Heap):
    def check_cpp(self, flags="", preload=""):
        self.compile("allocators.cpp", f"-g -O1 -std=c++17 -fno-builtin {flags}", "g++")
        done = self.count("-q", "-o", "out", "--heap", "--trace-children=yes", "env", f"LD_PRELOAD={preload}",
                          "./prog")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("everycall", done.stderr)
        for name, blocks, size in ("in_c", 10, 1023), ("in_cpp", 12, 4095), ("after_failures", 3, 21):
            allocations, allocated, temporaries, _, leaked = inclusive(self.read(), name)
            self.assertEqual((allocations, allocated, temporaries, leaked), (blocks, size, blocks, 0), name)

    def library(self, name):
        path = self.shell(f"gcc -print-file-name={name}").strip()
        if path == name:
            self.skipTest(f"needs {name}")
        return path

    def test_the_c_and_cpp_libraries(self):
        for flags in "", "-static":
            with self.subTest(flags):
                self.check_cpp(flags)

    def test_the_summary_charges_the_standard_library_to_its_caller(self):
        self.shell(f"g++ -O2 '{TESTS.parent}/examples/visits.cpp' -o prog")
        summary = self.count("--heap", "-o", "out", "./prog").stderr
        # For each of 20,000 lines: two long fields, three sizes of the vector, and the result.
        self.assertRegex(summary, r"in all\n +120,000 .* page_of\(std::string\)  \[prog\]\n")

    def test_preloaded_allocators(self):
        for name in "libjemalloc.so", "libtcmalloc_minimal.so", "libmimalloc.so":
            with self.subTest(name):
                self.check_cpp(preload=self.library(name))

    def test_allocators_in_the_program(self):
        for name in "libjemalloc_pic.a", "libtcmalloc_minimal.a":
            with self.subTest(name):
                self.check_cpp(f"-Wl,--whole-archive {self.library(name)} -Wl,--no-whole-archive -no-pie")

    @needs("musl-gcc")
    def test_musl(self):
        self.compile("heap.c", "-g -O1 -static -Wl,--unresolved-symbols=ignore-all", "musl-gcc")
        self.assertEqual(totals(self.profile("--heap", "./prog", "three_phases")), [5, 3435, 1, 3000, 2035])

    @needs("rustc")
    def test_rust_with_and_without_a_global_allocator(self):
        for flags in "", "--cfg own":
            with self.subTest(flags):
                self.shell(f"rustc -g {flags} '{TESTS}/count/programs/allocates.rs' -o prog")
                self.assertEqual(inclusive(self.profile("--heap", "./prog"), "in_rust"),
                                 [3, 3210, 1, 3200, 3000])

    def test_a_program_with_no_known_allocator_draws_a_warning(self):
        self.compile("heap.c", "-O1 -static -s")
        done = self.count("-q", "-o", "out", "--heap", "./prog", "three_phases")
        self.assertRegex(done.stderr, "found no allocator in ./prog.*--heap-allocator")

    def test_a_wrong_description_of_an_allocator_is_refused(self):
        for value, problem in [("get", "write the function"), ("get:length", "'length' is none of"),
                               ("get:size,size", "only one"), ("get:_,_,_,_,_,size", "first 5"),
                               ("get:count", "needs a size")]:
            done = self.count(f"--heap-allocator={value}", "true")
            self.assertEqual((done.returncode, problem in done.stderr), (125, True), done.stderr)


class Circumstances(Heap):
    def setUp(self):
        super().setUp()
        self.compile("heap.c", "-g -O1 -pthread")

    def run_parts(self, *words, status=0):
        done = self.count("-q", "-o", "out", "--heap", *words[:-1], "./prog", words[-1])
        self.assertEqual((done.returncode, done.stderr), (status, ""))
        return [self.read(name) for name in self.files("out*")]

    def test_a_region_has_only_its_own_blocks_and_sees_them_freed_later(self):
        [part] = self.run_parts("--toggle-collect=region", "three_phases")
        self.assertEqual(totals(part), [2, 430, 1, 430, 30])

    def test_only_the_last_part_has_the_peak_and_the_leaks(self):
        last, first = self.run_parts("--dump-after=before", "three_phases")
        self.assertEqual((totals(first), totals(last)), ([2, 3000, 0, 0, 0], [3, 435, 1, 3000, 2035]))
        self.assertEqual(inclusive(last, "before"), [0, 0, 0, 3000, 2000])

    def test_a_forked_child_has_only_its_own_blocks(self):
        parent, child = self.run_parts("fork_between_phases")
        self.assertEqual((totals(parent), totals(child)), ([3, 3005, 0, 3005, 3005], [2, 430, 0, 430, 430]))

    def test_each_program_of_a_process_has_its_own_heap(self):
        second, first = self.run_parts("--trace-children=yes", "exec_between_phases")
        self.assertEqual(totals(first), [2, 3000, 0, 3000, 3000])
        self.assertEqual(totals(second), [5, 3435, 1, 3000, 2035])

    def test_sigkill_loses_nothing(self):
        [part] = self.run_parts("killed_between_phases", status=-signal.SIGKILL)
        self.assertEqual(totals(part), [4, 3430, 0, 3000, 2430])

    def test_sigkill_during_a_dump_leaves_the_peak_and_counts_nothing_twice(self):
        dumped, last = self.kill_during_dump("--heap", "--dump-after=region", "./prog", "three_phases")
        self.assertEqual((totals(dumped), totals(last)), ([4, 3430, 0, 0, 0], [0, 0, 0, 3000, 2430]))

    def test_threads_that_free_each_others_blocks_under_signals(self):
        [part] = self.run_parts("racing_threads")
        allocations, allocated, _, _, leaked = inclusive(part, "exchange")
        self.assertEqual((allocations, allocated, leaked), (300000, 25000000, 0))
        # The array's 64 blocks, and up to one in the hands of each thread.
        at_peak = sum(self_costs(part, "PeakBytes")[name] for name in ("take", "exchange", "racing_threads"))
        self.assertTrue(6500 <= at_peak <= 6800, at_peak)

    def test_the_last_block_of_an_ended_thread_is_temporary(self):
        [part] = self.run_parts("results_of_ended_threads")
        self.assertEqual(inclusive(part, "give_result"), [2, 140, 1, 140, 70])

    def test_separate_threads_have_their_own_calls_and_the_first_has_the_rest(self):
        parts = self.run_parts("--separate-threads=yes", "results_of_ended_threads")
        self.assertEqual([inclusive(part, "give_result") for part in parts],
                         [[0, 0, 1, 140, 70], [1, 70, 0, 0, 0], [1, 70, 0, 0, 0]])

    def test_deep_and_wide_recursion(self):
        [part] = self.run_parts("recursion")
        self.assertEqual([inclusive(part, name)[:3] for name in ("descend", "fan_out")],
                         [[40001, 320008, 40001], [65535, 524280, 65535]])

    def test_a_coroutine_keeps_its_own_stack(self):
        self.run_parts("coroutines")
        self.assertEqual({stack[-2]: size for stack, size in self.stacks("AllocBytes").items()},
                         {"resume": 60, "coroutine": 160})

    def test_a_named_allocator_stands_in_for_the_one_that_it_calls(self):
        [part] = self.run_parts("--heap-allocator=pool_get:_,count,size", "--heap-allocator=pool_put:_,block",
                                "own_allocator")
        self.assertEqual(totals(part), [2, 13, 1, 10, 3])

    def test_the_summary_adds_up_the_processes_by_the_function_that_allocated(self):
        summary = self.count("--heap", "-o", "out", "./prog", "fork_between_phases").stderr
        self.assertRegex(summary, r"Allocs +AllocBytes +TempAllocs +PeakBytes +LeakBytes\n"
                                  r" +5 +3.35 KiB +0 +3.35 KiB +3.35 KiB  in all, with the sum of 2 peaks\n"
                                  r" +5 +3.35 KiB +0 +3.35 KiB +3.35 KiB  take  \[prog\]\n")

    def test_memory_follows_the_live_blocks(self):
        few, many = (int(self.count("-q", "-o", "out", "--heap", "./prog", scenario).stdout)
                     for scenario in ("short_churn", "long_churn"))
        self.assertLess(many, few + 1024)

    def test_the_heap_over_the_run_rises_to_the_peak_and_ends_with_the_leaks(self):
        [part] = self.run_parts("three_phases")
        samples = [[int(word) for word in line.split()]
                   for line in re.findall(r"(?m)^# heap: (.*)", (self.directory / "out").read_text())]
        times, sizes = [sample[0] for sample in samples], [sum(sample[1::2]) for sample in samples]
        self.assertEqual(times, sorted(set(times)))
        self.assertEqual((sizes[0], max(sizes), sizes[-1], times[-1]), (0, 3000, 2035, part.totals["Ir"]))


@needs("valgrind", "lua5.4", "sqlite3", "xz", "perl")
class Dhat(Heap):
    def under_dhat(self, *command):
        # The sanitized build must accept the library that Valgrind preloads.
        variables = {"PATH": os.environ["PATH"], "PERL_HASH_SEED": "0",
                     "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
        return self.run_here("valgrind", "--tool=dhat", "--dhat-out-file=dhat", "--run-libc-freeres=no",
                             *command, env=variables).stdout

    def test_totals_of_real_programs(self):
        commands = [["lua5.4", "-e", "collectgarbage'stop' t = {} for i = 1, 5000 do t[i] = {i .. 'x'} end"],
                    ["sqlite3", ":memory:", "create table t as select hex(value) x "
                     "from generate_series(1, 5000); create index i on t(x)"],
                    ["xz", "-1", "-k", "-f", "numbers"],
                    ["perl", "-e", "$h{$_} = $_ x 9 for 1 .. 2000"]]
        self.shell("seq 5000 > numbers")
        # Perl copies its environment to the heap, so both get the variables that Valgrind adds.
        environment = dict(line.split("=", 1) for line in self.under_dhat("env").splitlines())
        for command in commands:
            with self.subTest(command[0]):
                self.under_dhat(*command)
                points = json.loads((self.directory / "dhat").read_text())["pps"]
                self.count("-q", "-o", "out", "--heap", *command, env=environment)
                self.assertEqual([self.read().totals[event] for event in EVENTS if event != "TempAllocs"],
                                 [sum(point[key] for point in points) for key in ("tbk", "tb", "gb", "eb")])
