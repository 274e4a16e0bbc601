"""The events of the heap and of cycles are shown as what they are."""

from report.scenario import Reports, column

HEAP = """creator: everycall-1
pid: {pid}
events: Ir Allocs PeakBytes
ob=/bin/prog
fl=prog.cpp
fn=main
cfn=fill
calls=1 1
3 9 {allocations} 3145728
fn=fill
7 4
cfn=void std::vector<int>::_M_realloc_insert<int>(int)
calls=2 1
8 5 {allocations} 3145728
fn=void std::vector<int>::_M_realloc_insert<int>(int)
90 5 {allocations} 3145728
totals: 9 {allocations} 3145728
"""

CYCLES = """events: Ir Cycles Executing Waiting Mispredicting
fn=main
1 1 100 100
cfn=chase
calls=1 1
2 1 300 30 240 30
fn=chase
1 1 300 30 240 30
"""


class Heap(Reports):
    def heap(self, name, pid=1, allocations=2):
        return self.write(name, HEAP.format(pid=pid, allocations=allocations))

    def test_a_table_leads_with_the_users_function_and_has_units(self):
        self.heap("out")
        self.assertRegex(self.output("report", "-e", "PeakBytes", "out"),
                         r"Function\n3.00 MiB +100.0% .* fill ")
        self.assertEqual(column(self.json("-e", "PeakBytes", "out"), "self", "PeakBytes"), {"fill": 3145728})
        self.assertEqual(column(self.json("-e", "Allocs", "--by=line", "out"), "self", "Allocs"),
                         {"prog.cpp:8": 2})
        for options in ["-e", "Allocs", "--libraries=show"], []:
            self.assertIn("_M_realloc_insert", *column(self.json(*options, "out"), "self", "Allocs"))

    def test_rusts_library_is_told_from_a_users_implementation_of_its_traits(self):
        library = ["<u64 as core::fmt::Display>::fmt", "<[T]>::to_vec", "<alloc::vec::Vec<m::Key>>::push"]
        own = ["<m::Key as core::fmt::Display>::fmt", "<u64 as m::Encode>::encode", "<m::Key>::new"]
        self.write("out", "".join(f"m::main;{name} 1\n" for name in library + own))
        self.assertEqual(column(self.json("--libraries=hide", "out"), "self"),
                         {"m::main": len(library), **dict.fromkeys(own, 1)})

    def test_a_gate_judges_heap_events(self):
        done = self.everycall("diff", "-e", "Allocs", "--fail-above=10", self.heap("old"),
                              self.heap("new", allocations=3))
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"\+1 .* fill ")

    def test_a_sum_of_peaks_is_noted_also_after_a_merge(self):
        self.output("export", "-o", "both.out", self.heap("one"), self.heap("two", pid=2))
        for files in ["one"], ["one", "two"], ["both.out"]:
            self.assertEqual("several processes' peaks" in str(self.json(*files)["notes"]), files != ["one"])


class Cycles(Reports):
    def test_a_row_is_split_into_executing_waiting_and_mispredicting(self):
        self.write("out", CYCLES)
        self.assertRegex(self.output("report", "-e", "Cycles", "out"),
                         r"Exec +Memory +Mispred.*\n.* 10% +80% +10% .* chase\n.* 100% +0% +0% .* main\n")
        self.assertRegex(self.output("report", "-e", "Cycles", "--sort=inclusive", "out"),
                         r" 32% +60% +8% .* main\n")
        self.assertNotIn("Memory", self.output("report", "out"))
