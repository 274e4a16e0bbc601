"""--cpu=haswell, --repeatable, and the addresses that repeat with no option."""

import os
import subprocess
import time

from support import EVERYCALL, Scenario, needs

SCRIPTS = {
    "/usr/bin/python3": ["-IS", "-c", "import random, time; start = time.time(); "
                         "words = {str(random.random()) for _ in range(random.randrange(999))}; "
                         "time.sleep(0.01); print(list(words)[:9], hash('a'), id(words), "
                         "time.time() - start, time.process_time())"],
    "perl": ["-e", 'my %h = map { rand, 1 } 0 .. rand 999; print join(",", keys %h), time, times, \\%h'],
    "lua5.4": ["-e", "t = {} for i = 1, math.random(999) do t['k' .. math.random(1e9)] = {} end "
               "for k, v in pairs(t) do print(k, v) end print(os.time(), os.clock())"],
}


class Repeatable(Scenario):
    def setUp(self):
        super().setUp()
        self.needs_cpu("avx2")

    def repeatably(self, *command):
        done = self.count("-q", "-o", "out", "--repeatable", *command)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout, tuple(sorted(self.read().totals.items()))

    def build(self):
        self.compile("machine.c", "-gdwarf-4 -O1 -mxsave -mrdrnd")

    @needs("valgrind")
    def test_the_processor_is_the_one_that_valgrind_shows(self):
        self.build()
        done = self.count("-q", "-o", "out", "--cpu=haswell", "./prog", "processor")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(done.stdout, self.shell("valgrind -q --tool=none ./prog processor"))

    def test_chance_time_and_addresses_repeat_whatever_the_options(self):
        self.build()
        first = self.repeatably("./prog", "chance")
        self.assertEqual(self.repeatably("--code-cache-size=24K", "./prog", "chance"), first)
        simulated = [self.repeatably("--cache-sim=yes", "--branch-sim=yes", "./prog", "chance") for _ in "ab"]
        self.assertEqual(simulated[0], simulated[1])
        self.assertEqual(simulated[0][0], first[0])

    def test_waits_take_their_time_on_both_clocks(self):
        self.build()
        start = time.monotonic()
        self.assertEqual(self.repeatably("./prog", "waits")[0].split(), ["40"] * 10)
        self.assertGreater(time.monotonic() - start, 10 * 0.039)

    def test_a_deadline_passes_among_events(self):
        self.build()
        self.repeatably("./prog", "events")

    def test_an_absolute_timer_on_a_cpu_clock_counts_from_the_programs_start(self):
        self.build()
        self.assertEqual(self.repeatably("./prog", "cpu-timer")[0], "49\n")

    def test_a_forked_childs_cpu_time_starts_from_zero(self):
        self.build()
        self.assertEqual(self.repeatably("./prog", "child")[0], "2 2\n")

    def test_a_threads_random_bytes_do_not_depend_on_who_asks_first(self):
        self.build()
        one, other = (self.repeatably("./prog", "seeds", late_thread)[0] for late_thread in "01")
        self.assertEqual(one, other)

    def test_reading_a_file_does_not_change_what_the_next_run_sees(self):
        self.shell("echo text >file; touch -m -d @2000 file; touch -a -d @1000 file")
        results = {self.repeatably("stat", "-c", "%X %Y", "file")[0]}
        self.shell("cat file")
        results.add(self.repeatably("stat", "-c", "%X %Y", "file")[0])
        self.assertEqual(results, {"2000 2000\n"})

    def check_interpreter(self, program):
        results = {self.repeatably(program, *SCRIPTS[program]) for _ in range(5)}
        with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
            try:
                results |= {self.repeatably(program, *SCRIPTS[program]) for _ in range(5)}
            finally:
                busy.kill()
        self.assertEqual(len(results), 1, results)

    @needs("/usr/bin/python3")
    def test_python_repeats(self):
        self.check_interpreter("/usr/bin/python3")

    @needs("node")
    def test_node_repeats_with_its_helper_threads(self):
        script = "console.log([...Array(2e4).keys()].map(String).sort().length, Math.random())"
        self.assertEqual(self.repeatably("node", "-e", script), self.repeatably("node", "-e", script))

    @needs("perl")
    def test_perl_repeats(self):
        self.check_interpreter("perl")

    @needs("lua5.4")
    def test_lua_repeats(self):
        self.check_interpreter("lua5.4")

    def test_the_stack_starts_at_one_address_whatever_the_environment(self):
        self.shell("echo '#include <stdio.h>\nint main() { int local; printf(\"%p\", &local); }' | gcc -xc -")
        short = self.count("-q", "--repeatable", "-o", "out", "./a.out")
        long = self.count("-q", "--repeatable", "-o", "out", "./a.out", "one", "two",
                          env={**os.environ, "LONG": "x" * 9999})
        self.assertRegex(short.stdout, "^0x")
        self.assertEqual(long.stdout, short.stdout)


class Addresses(Scenario):
    def test_large_mappings_lie_at_the_same_addresses_in_every_run(self):
        (self.directory / "a.c").write_text(
            "#include <stdio.h>\n#include <sys/mman.h>\n"
            "int main() { for (int fd = -1; fd < 1; fd++)\n"
            '    printf("%p ", mmap(0, 8 << 20, 1, MAP_PRIVATE | (fd ? MAP_ANONYMOUS : 0), fd, 0)); }\n')
        self.shell("gcc a.c")
        runs = [self.shell(f"'{EVERYCALL}' count -q -o out ./a.out <a.out") for _ in range(2)]
        self.assertRegex(runs[0], "^(0x[0-9a-f]{12} ){2}$")
        self.assertEqual(runs[1], runs[0])
