"""--cycle-estimation: the events Ct and Cl."""

import re
from collections import Counter

from support import Scenario, needs

ESTIMATE = "--cycle-estimation=yes"
RETURN = Counter(Ct=50, Cl=500)
START_OF_STRING = 1900


class InstructionCosts(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("costs.c")

    def costs(self, *words):
        part = self.profile(ESTIMATE, *words)
        return {function.name: cost for function, cost in part.self_cost.items()}

    def without_return(self, cost):
        return tuple(cost[event] - RETURN[event] for event in ("Ct", "Cl"))

    def test_the_costs_are_the_last_events_and_need_no_caches(self):
        self.assertEqual(self.profile(ESTIMATE, "true").header["events"], "Ir Ct Cl")
        events = self.profile(ESTIMATE, "--cache-sim=yes", "--collect-systime=nsec", "true").header["events"]
        self.assertRegex(events, "^Ir Dr .* sysCpuTime Ct Cl$")

    def test_an_instruction_costs_the_same_in_every_mode(self):
        for options in [], ["--cache-sim=yes", "--branch-sim=yes"], ["--code-cache-size=24K"]:
            costs = self.costs(*options, "./prog", "0")
            self.assertEqual(self.without_return(costs["adds"]), (25_000, 100_000))
            self.assertEqual(self.without_return(costs["locks"]), (700_000, 700_000))

    @needs("llvm-mca-19")
    def test_costs_equal_those_of_llvms_model(self):
        costs = self.costs("./prog", "0")
        for name, text in ("adds", "add %rdx, %rax"), ("loads", "mov (%rsp), %rax"), ("divides", "div %rcx"):
            table = self.shell(f"echo '{text}' | llvm-mca-19 -mcpu=znver4 -instruction-tables")
            latency, throughput = map(float, re.search(r"Instructions:\n *\d+ +(\S+) +(\S+)", table).groups())
            found = [amount // 1000 for amount in self.without_return(costs[name])]
            self.assertEqual(found, [round(100 * throughput), round(100 * latency)], name)

    def test_a_call_includes_the_costs_of_its_callees(self):
        part = self.profile(ESTIMATE, "--cache-sim=yes", "./prog", "5000")
        [arc] = [arc for (_, callee), arc in part.arcs.items() if callee.name == "all"]
        inside = [cost for function, cost in part.self_cost.items()
                  if function.name in ("all", "adds", "loads", "divides", "locks", "copy")]
        self.assertEqual(+arc.inclusive, sum(inside, Counter()))

    def test_a_skipped_stub_costs_what_it_does_when_it_is_shown(self):
        in_main = ["--toggle-collect=main", "./prog", "0"]
        folded, shown = (sum(self.costs(f"--skip-plt={skip}", *in_main).values(), Counter())
                         for skip in ("yes", "no"))
        self.assertEqual(folded, shown)

    def test_a_copy_costs_by_its_bytes_and_counts_only_its_last_misses(self):
        copy = self.costs("--cache-sim=yes", "./prog", "16384")["copy"]
        self.assertEqual(copy["Ct"], 2 * (RETURN["Ct"] + START_OF_STRING + 51_400))
        self.assertEqual([copy[event] for event in ("Dw", "D1mw", "DLmw")], [256] * 3)
        self.assertEqual((copy["Dr"], copy["DLmr"]), (256 + 2, 256))

    def test_a_copy_costs_by_its_iterations_without_the_bulk_rule(self):
        for options, writes in (["--cache-sim=yes", "--rep-bulk-cost=no"], 2000), ([], 0):
            copy = self.costs(*options, "./prog", "1000")["copy"]
            self.assertEqual(copy["Ct"], 2 * (RETURN["Ct"] + START_OF_STRING + 100_000))
            self.assertEqual(copy["Dw"], writes)

    def test_an_interrupted_copy_costs_the_same(self):
        calm, interrupted = (self.costs("--cache-sim=yes", "./prog", "30000", *words)["copy"]
                             for words in ([], ["fault"]))
        self.assertEqual([interrupted[event] for event in ("Ir", "Ct", "Cl")],
                         [calm[event] for event in ("Ir", "Ct", "Cl")])
