"""The costs of threads, together and apart."""

from support import Scenario, arcs, callgrind_format, self_costs


class Threads(Scenario):
    def test_short_threads_take_no_more_memory(self):
        self.compile("threads.c", "-g -O1 -pthread")
        few, many = (int(self.count("-q", "-o", "out", "./prog", n).stdout) for n in (200, 8000))
        self.assertLess(many, few + 2048)
        self.assertEqual(arcs(self.read())["worker", "leaf"], (200000, 1000000))

    def test_separate_threads_have_a_file_each(self):
        self.compile("threads.c", "-g -O1 -pthread")
        for cache in "256M", "16K":
            self.count("-q", "-o", "out", "--separate-threads=yes", f"--code-cache-size={cache}",
                       "./prog", 8)
            self.assertEqual(self.files("out*"), [f"out-0{n}" for n in range(1, 10)])
            parts = [self.read(name) for name in self.files("out*")]
            self.assertEqual([part.header["thread"] for part in parts], list("123456789"))
            self.assertEqual([self_costs(part)["leaf"] for part in parts], [0] + [50, 100, 150, 200] * 2)

    def test_combined_dumps_hold_all_threads(self):
        self.compile("threads.c", "-g -O1 -pthread")
        self.count("-q", "-o", "out", "--combine-dumps=yes", "--separate-threads=yes", "./prog", 4)
        self.assertEqual(self.files("out*"), ["out"])
        self.assertEqual({part.header["thread"]: self_costs(part)["leaf"]
                          for part in callgrind_format.read(self.directory / "out")},
                         {"1": 0, "2": 50, "3": 100, "4": 150, "5": 200})
