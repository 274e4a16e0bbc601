"""count --stacks. EVERYCALL_SEEDS sets how many random programs each test tries."""

import json
import random
import re
import subprocess
from collections import Counter
from itertools import dropwhile, product

from count.oracle import call_graph, model, simulator
from count.oracle.access_generator import AccessGenerator
from count.oracle.generator import Generator
from count.oracle.random_program import RandomProgram, without_handlers
from support import EVERYCALL, Scenario, arcs, needs, seeds, self_costs, stack_lines

SEEDS = seeds(8)
ELISION = "(more callers)"
CACHE = (256, 2, 64)
SQLITE_ENTRIES = {"sqlite3_prepare_v2", "sqlite3_step"}
QUERIES = """create table t(a, b);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 300)
        insert into t select i, i * i % 97 from n;
    create index by_b on t(b);
    select b, count(*) from t group by b order by 2 desc limit 3;"""


def stacks_in(path):
    return stack_lines.add_up(stack_lines.read_parts(path))


def amounts_from(stacks, first, last, event="calls"):
    """For the stacks that have `first` and end in `last`: the functions from there on, and the amount."""
    found = Counter()
    for stack, amounts in stacks.items():
        if first in stack and stack[-1] == last:
            found[";".join(stack[stack.index(first):])] += amounts[event]
    return found


class RandomPrograms(RandomProgram):
    def stacks_of_run(self, *options):
        self.run_both("--stacks", *options)
        return stacks_in(self.directory / "out")

    def test_every_stack_equals_the_single_steppers(self):
        for seed in SEEDS:
            self.link(Generator(seed, False).program(), "-static")
            expected = model.expected_profile(self.directory / "prog", self.single_step())
            for options in product(["--code-cache-size=256M", "--code-cache-size=3K"],
                                   ["--read-inline-info=no", "--read-inline-info=yes"]):
                with self.subTest(seed=seed, options=options):
                    self.assertEqual(self.stacks_of_run(*options), expected.stacks)

    def test_simulated_events_equal_the_models(self):
        geometries = [f"--{name}=%d,%d,%d" % CACHE for name in ("I1", "D1", "LL")]
        for seed in SEEDS[::2]:
            self.link(AccessGenerator(seed, False).program(), "-static")
            data = int(re.search(r"(\w+) d data\n", self.shell("nm prog"))[1], 16)
            expected = model.expected_profile(self.directory / "prog", self.single_step(),
                                              simulator.Machine([CACHE] * 3, data))
            for cache in "256M", "12K":
                with self.subTest(seed=seed, cache=cache):
                    stacks = self.stacks_of_run(f"--code-cache-size={cache}", "--branch-sim", *geometries)
                    self.assertEqual(stacks, expected.stacks)

    def test_timer_signals_change_no_stack(self):
        for seed in SEEDS[::2]:
            with self.subTest(seed=seed):
                self.link(Generator(seed, False).program(rounds=3000), "-static")
                calm = self.stacks_of_run()
                self.link(Generator(seed, False).program(rounds=3000, tick=300), "-static")
                self.assertEqual(without_handlers(self.stacks_of_run()), calm)

    def test_any_mix_of_options_gives_the_models_stacks(self):
        for seed in range(6 * len(SEEDS)):
            graph, options = call_graph.Graph(seed), call_graph.Options.at_random(random.Random(-seed))
            self.link(graph.source(), "-static -Wl,-e,f0,-z,noexecstack")
            # The smaller cache makes skipped code shared.
            for cache in "256M", "3K":
                with self.subTest(seed=seed, options=options.words(), cache=cache):
                    done = self.count("-q", "-o", "out", "--stacks", "--combine-dumps=yes",
                                      f"--code-cache-size={cache}", *options.words(), "./prog")
                    self.assertEqual((done.returncode, done.stderr), (0, ""))
                    self.assertEqual(stacks_in(self.directory / "out"), graph.expect_stacks(options))


class Stacks(Scenario):
    def stacks_of(self, *words):
        self.profile("--stacks", *words)
        return stacks_in(self.directory / "out")

    def scene(self, name, *options):
        self.compile("stacks.c")
        return self.stacks_of(*options, "./prog", name)

    def calls_by_stack(self, name):
        """Those from SQLite's entry points on. A trace's names lack the suffixes of clones."""
        report = json.loads(self.shell(f"'{EVERYCALL}' report -f json --tree --threshold=0 {name}"))
        self.assertFalse(report["tree_is_estimated"])
        calls, stack = Counter(), []
        for row in report["tree"]:
            stack[row["depth"]:] = [row["name"].split(".")[0]]
            if inner := tuple(dropwhile(lambda name: name not in SQLITE_ENTRIES, stack)):
                calls[inner] += row["calls"]
        return calls

    @needs("sqlite3")
    def test_a_real_programs_calls_by_stack_equal_its_traces(self):
        # A trace leaves out the function that binds symbols lazily.
        for command in "trace -q -o trace", "count -q -o out --stacks":
            self.shell(f"LD_BIND_NOW=1 '{EVERYCALL}' {command} sqlite3 -init /dev/null :memory: '{QUERIES}'")
        counted = self.calls_by_stack("out")
        self.assertGreater(len(counted), 1000)
        self.assertEqual(counted, self.calls_by_stack("trace"))

    def test_a_circle_of_tail_calls_does_not_nest(self):
        stacks = self.scene("rally", "--separate-recs=1")
        self.assertEqual(amounts_from(stacks, "rally", "leaf"),
                         {"rally;ping;pong;leaf": 150000, "rally;ping;pang;pong;leaf": 50000})
        self.assertEqual(amounts_from(stacks, "rally", "ping"), {"rally;ping": 200001})

    def test_a_signal_handler_is_a_root(self):
        stacks = self.scene("signals")
        self.assertEqual(stacks["on_signal", "leaf"], {"calls": 3, "Ir": 15})
        self.assertEqual(amounts_from(stacks, "main", "leaf", "Ir"), {"main;send_signals;leaf": 15})

    def test_a_forked_child_keeps_its_callers_and_none_of_their_cost(self):
        self.assertEqual(amounts_from(self.scene("fork"), "main", "leaf"), {"main;make_child;leaf": 3})
        [child] = [stacks_in(self.directory / name) for name in self.files("out.*")]
        self.assertEqual(amounts_from(child, "main", "leaf"), {"main;make_child;leaf": 7})
        self.assertEqual(amounts_from(child, "main", "make_child"), Counter())

    def test_rare_events_belong_to_stacks_and_rounded_ones_still_add_up(self):
        stacks = self.scene("rare", "--collect-bus=yes", "--collect-systime=msec")
        self.assertEqual(amounts_from(stacks, "main", "rare_events", "Ge"),
                         {"main;twice;rare_events": 2, "main;rare_events": 5})
        under_twice = sum((amounts for stack, amounts in stacks.items() if "twice" in stack), Counter())
        self.assertEqual(under_twice["sysCount"], 2)
        self.assertEqual(sum(stacks.values(), Counter())["sysTime"], self.read().totals["sysTime"])

    def test_the_events_of_every_simulation_belong_to_stacks(self):
        self.needs_cpu("avx2")
        stacks = self.scene("signals", "--cycles", "--cycle-estimation", "--cacheuse")
        totals = sum(stacks.values(), Counter())
        del totals["calls"]
        self.assertEqual(totals, +self.read().totals)
        self.assertEqual(stacks["on_signal", "leaf"]["Dr"], 3)

    def test_calls_from_inlined_code_are_stacks_of_their_own(self):
        self.scene("inlined", "--read-inline-info=yes")
        text = (self.directory / "out").read_text()
        [inlined, leaf] = [re.search(rf"# name: (\d+) {name}\n", text)[1] for name in ("inlined", "leaf")]
        inlining = re.search(rf"# inlining: (\d+) 0 {inlined} ", text)[1]
        function = re.search(rf"# function: (\d+) \d+ \d+ {leaf}\n", text)[1]
        self.assertCountEqual(re.findall(rf"(?m)^# \d+ {function}\b(.*)", text),
                              [f"@{inlining} 3 15", " 1 5"])

    def test_threads_add_up_or_stay_apart(self):
        self.compile("threads.c", "-g -O1 -pthread")
        self.assertEqual(amounts_from(self.stacks_of("./prog", 40), "worker", "leaf"), {"worker;leaf": 1000})
        done = self.count("-q", "-o", "apart", "--stacks", "--separate-threads=yes", "./prog", 8)
        self.assertEqual(done.stderr, "")
        calls = [amounts_from(stacks_in(self.directory / name), "worker", "leaf").total()
                 for name in self.files("apart-*")]
        self.assertEqual(sorted(calls), [0, 10, 10, 20, 20, 30, 30, 40, 40])

    def test_threads_that_find_the_same_stacks_at_once_lose_no_call(self):
        leaves = amounts_from(self.scene("race"), "race", "leaf")
        self.assertEqual(list(leaves.values()), [4] * 2**13)

    def test_a_longjmp_ends_the_stacks_that_it_leaves(self):
        stacks = self.scene("longjmp", "--separate-recs=1")
        self.assertEqual(amounts_from(stacks, "main", "leaf", "Ir"), {"main;jump_back_often;leaf": 100000})
        self.assertEqual(amounts_from(stacks, "main", "dive"),
                         {"main;jump_back_often" + ";dive" * depth: 20000 for depth in (1, 2, 3)})

    def test_a_coroutine_has_stacks_of_its_own(self):
        self.compile("coroutine.c")
        stacks = self.stacks_of("./prog")
        self.assertEqual(amounts_from(stacks, "body", "after_yield", "Ir"), {"body;step;after_yield": 300})
        self.assertEqual(amounts_from(stacks, "main", "between", "Ir"), {"main;between": 4000})
        self.assertFalse([stack for stack in stacks if "main" in stack and "body" in stack])

    def test_each_part_has_its_own_stacks(self):
        self.compile("stacks.c")
        done = self.count("-q", "-o", "out", "--stacks", "--combine-dumps=yes", "--dump-after=leaf",
                          "--separate-recs=1", "./prog", "tree", 1)
        self.assertEqual(done.stderr, "")
        self.assertEqual([amounts_from(part, "main", "leaf") for part in
                          stack_lines.read_parts(self.directory / "out")],
                         [{"main;left;left;leaf": 1}, {"main;left;right;leaf": 1}, {}])

    def test_stacks_survive_sigkill(self):
        self.compile("waits.c")
        for way in "read", "spin":
            with self.subTest(way):
                process = self.start("-q", "-o", "out", "--stacks", "./prog", way, stdin=subprocess.PIPE)
                process.stdout.readline()
                process.kill()
                process.wait()
                self.assertNotIn("internal", process.stderr.read())
                stacks = stacks_in(self.directory / "out")
                self.assertEqual(amounts_from(stacks, "main", "leaf", "Ir"), {"main;leaf": 500})
                self.assertEqual(sum(amounts["Ir"] for amounts in stacks.values()), self.read().totals["Ir"])

    def test_past_the_limit_stacks_lose_their_middle_and_functions_stay_exact(self):
        self.compile("stacks.c")
        plain = self.profile("./prog", "tree")
        done = self.count("-q", "-o", "out", "--stacks", "--stacks-limit=2000", "./prog", "tree")
        self.assertRegex(done.stderr, r"^everycall: warning: there were more than 2000 call stacks.*\n$")
        self.assertEqual((self_costs(self.read()), arcs(self.read())), (self_costs(plain), arcs(plain)))
        stacks = stacks_in(self.directory / "out")
        self.assertLess(len(stacks), 2200)
        leaves = amounts_from(stacks, "main", "leaf")
        self.assertEqual(leaves.total(), 2**16)
        self.assertGreater(sum(calls for stack, calls in leaves.items() if f"{ELISION};leaf" in stack), 60000)
        self.assertIn(ELISION, self.shell(f"'{EVERYCALL}' report --tree out 2>&1"))

    def test_functions_stay_exact_when_even_folded_stacks_have_no_room(self):
        self.compile("stacks.c")
        words = ["--separate-par=count_down:1", "--separate-par-limit=100000", "./prog", "values"]
        done = self.count("-q", "-o", "out", "--stacks", "--stacks-limit=10", *words)
        self.assertIn("more than 10 call stacks", done.stderr)
        by_function = Counter()
        for stack, amounts in stacks_in(self.directory / "out").items():
            by_function[stack[-1]] += amounts["Ir"]
        self.assertEqual(+by_function, self_costs(self.read()))
        self.assertEqual(by_function["leaf"], 5 * 70000)

    def test_a_limit_out_of_range_is_refused(self):
        for limit in 0, 8000001:
            done = self.count("--stacks", f"--stacks-limit={limit}", "true")
            self.assertEqual(done.returncode, 125)
            self.assertIn("--stacks-limit takes a number from 1 to 8000000", done.stderr)
