"""An estimated tree agrees with the recorded calls; any tree can be turned bottom-up and cut short."""

from collections import Counter

from report.scenario import Reports, Run, column, paths


def by_last(count, sums):
    found = Counter()
    for path, amount in sums.items():
        found[path[-count:]] += amount
    return found


class Estimates(Reports):
    def tree(self, text, *options):
        return self.json("--tree", *options, self.write("out", text))

    def test_without_recursion_every_call_has_its_recorded_cost_and_count(self):
        for seed in range(40):
            run = Run(seed, recursive=False)
            tree = self.tree(run.callgrind())
            arcs = run.tally(lambda stack: [stack[:1], *zip(stack, stack[1:])])
            self.assertEqual(by_last(2, paths(tree)), arcs, seed)
            self.assertEqual(by_last(2, paths(tree, "calls")),
                             Counter(stack[-2:] for stack, _ in run.calls[1:]), seed)

    def test_under_recursion_mains_calls_and_own_costs_stay_exact(self):
        for seed in range(60):
            run = Run(seed)
            tree = self.tree(run.callgrind(levels=seed % 2))
            self.assertEqual({path: cost for path, cost in paths(tree).items() if len(path) <= 2},
                             run.tally(lambda stack: [stack[:1], stack[:2]]), seed)
            self.assertEqual(by_last(1, paths(tree, "self")), run.tally(lambda stack: [stack[-1:]]), seed)
            recorded = {arc for stack, _ in run.calls for arc in zip(stack, stack[1:])}
            self.assertLessEqual({path[-2:] for path in paths(tree) if len(path) > 1}, recorded, seed)

    def test_a_real_programs_calls_agree_in_every_event(self):
        self.profile("--cache-sim=yes", "sh", "-c", "f() { [ $1 = 0 ] || f $(($1 - 1)); }; f 9")
        report = self.json("--tree", "out")
        [root] = [node for node in report["tree"] if not node["depth"]]
        self.assertEqual(root["inclusive"], report["totals"])
        self.assertEqual(
            {node["function_id"]: node["inclusive"] for node in report["tree"] if node["depth"] == 1},
            {call["callee_id"]: call["inclusive"] for call in report["calls"]
             if call["caller_id"] == root["function_id"]})

    def test_programs_that_are_added_up_keep_their_own_trees(self):
        def program(name, cost):
            return (f"cmd: ./{name} 1\nevents: Ir\nob={name}\nfn=start_{name}\ncob=libc\ncfn=run\n"
                    f"calls=1 1\n1 {cost}\nfn=main\n1 {cost}\n"
                    f"ob=libc\nfn=run\ncob={name}\ncfn=main\ncalls=1 1\n1 {cost}\n")

        files = [self.write(f"light{i}", program("light", 10)) for i in range(9)]
        tree = self.json("--tree", *files, self.write("heavy", program("heavy", 300)))
        mains = [node for node in tree["tree"] if node["name"] == "main"]
        self.assertEqual([(node["inclusive"]["Ir"], node["calls"]) for node in mains], [(300, 1), (90, 9)])


class Shapes(Reports):
    def test_an_inverted_tree_has_each_stack_backwards(self):
        for seed in range(10):
            run = Run(seed)
            tree = self.json("--tree", "--invert", self.write("out", run.folded()))
            self.assertEqual(paths(tree),
                             run.tally(lambda stack: [stack[::-1][:n + 1] for n in range(len(stack))]))

    def test_its_top_level_is_the_plain_table(self):
        for seed in range(10):
            tree = self.json("--tree", "--invert", "--depth=1", self.write("out", Run(seed).callgrind()))
            for key in "self", "calls":
                top = {name: amount for (name, ), amount in paths(tree, key).items()}
                self.assertEqual(top, column(tree, key))

    def test_depth_counts_the_levels_that_are_shown(self):
        self.write("out", "_start;main;f;g 5\n_start;main;g 2\n")
        self.assertEqual(set(paths(self.json("--tree", "--depth=2", "out"))),
                         {("_start", ), ("_start", "main")})
        self.assertRegex(self.output("report", "--tree", "--depth=2", "out"), r"main\n.* f\n.* g\n\n")
        self.assertRegex(self.output("report", "--tree", "--invert", "--depth=2", "out"),
                         r"7 .* g\n +5 .*   f\n +2 .*   main\n\n")
        self.assertIn("goes with --tree", self.refusal("report", "--invert", "out"))

    def test_an_inverted_tree_that_is_too_large_is_refused(self):
        self.write("out", "f;" * 9000 + "f 1\n")
        self.assertIn("use --depth", self.refusal("report", "--tree", "--invert", "out"))
        self.assertEqual(len(self.json("--tree", "--invert", "--depth=9", "out")["tree"]), 9)
