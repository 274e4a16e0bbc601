"""The summary that `count` prints when the first process ends."""

from support import Scenario, self_costs


class Summary(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("family.c")

    def test_the_summary_has_the_total_ten_functions_and_the_file(self):
        done = self.count("sh", "-c", "echo $$; exit 3")
        name = f"callgrind.out.{int(done.stdout)}"
        lines, part = done.stderr.splitlines(), self.read(name)
        if " is stripped; " in lines[-2]:  # As Debian's sh is, unless its debug symbols are installed.
            del lines[-2]
        self.assertEqual((done.returncode, len(lines)), (3, 13))
        self.assertEqual(lines[0], "everycall: sh exited with status 3")
        self.assertIn(f" {part.totals['Ir']:,} ", lines[1])
        self.assertIn(self_costs(part).most_common(1)[0][0], lines[2])
        self.assertEqual(lines[-1], f"everycall: wrote {name}")
        self.assertEqual(part.header["summary"], str(part.totals["Ir"]))

    def test_it_adds_up_every_process_and_has_a_row_for_each_command(self):
        done = self.count("-o", "out", "--trace-children=yes", "sh", "-c", "./prog; ./prog; exit 0")
        parts = [self.read(name) for name in self.files("out*")]
        total = sum(part.totals["Ir"] for part in parts)
        workers = sum(part.totals["Ir"] for part in parts if part.header["cmd"] == "./prog")
        self.assertIn(f" {total:,}  100.0%  instructions in all\n", done.stderr)
        self.assertRegex(done.stderr, rf" {workers:,} +[\d.]+%  prog \(2 processes\)\n")
        self.assertRegex(done.stderr, rf" {total - workers:,} +[\d.]+%  sh \(1 process\)\n")
        self.assertTrue(done.stderr.endswith("everycall: wrote out and 2 other files\n"), done.stderr)

    def test_it_names_children_that_ran_unprofiled(self):
        self.shell("echo plain > plain")
        command = "sh", "-c", "./prog; ./prog; ./plain 2>/dev/null; exit 0"
        self.assertIn("2 children ran unprofiled (prog); to profile children too, add --trace-children=yes",
                      self.count("-o", "out", *command).stderr)
        self.assertEqual(self.count("-q", "-o", "out", *command).stderr, "")

    def test_it_says_that_children_still_run(self):
        self.shell("mkfifo go")
        done = self.count("-o", "out", "sh", "-c", "(exec >/dev/null 2>&1; read line < go) & exit 0")
        self.shell("echo > go")
        self.assertIn("children that still run are not in these figures", done.stderr)
        self.wait_until(lambda: len(self.files("out*")) == 2, "the child's profile")

    def test_a_failed_exec_is_counted_once(self):
        self.shell("echo plain > plain")
        done = self.count("-o", "out", "sh", "-c", "exec ./plain")
        self.assertIn(f" {self.read().totals['Ir']:,}  100.0%  instructions in all\n", done.stderr)
