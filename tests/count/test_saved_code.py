"""Code that one process has translated serves later ones, and never changes a count."""

import os
import shutil
import subprocess

from support import EVERYCALL, TESTS, TIERS, Scenario, arcs, needs, self_costs, stack_lines

LIBRARY = """
#include "case.h"
LEAF(%s, %d);
"""

# Calls work() 1,000 times through the global offset table.
CALLER = """
void work(void);
int main(void) { for (int i = 0; i < 1000; i++) work(); }
"""

# Loads each argument as a library, and calls its work().
LOADER = """
#include <dlfcn.h>
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        ((void (*)(void))dlsym(dlopen(argv[i], RTLD_NOW), "work"))();
}
"""

FORKER = """
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    wait(0); // Binds the symbol before any child is made.
    for (int i = 0; i < 20; i++)
        fork() ? (void)wait(0) : _exit(getppid() == 0);
}
"""

# With an argument, it runs about three times as many fragments.
TWO_SIZES = """
int main(int argc, char **argv) {
    if (argc > 1)
        asm(".rept 2000; jmp 1f; ud2; 1:; .endr");
}
"""

# Prints 1, or 2 if it is told to change its own code in one of two ways.
PATCHER = """
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
int answer(void);
asm(".text; .type answer, @function; answer: mov $1, %eax; ret; .size answer, 6");
int main(int argc, char **argv) {
    char *byte = (char *)answer + 1;
    if (*argv[1] == 'm') {
        mprotect((void *)((long)byte & -4096), 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
        *byte = 2;
    }
    if (*argv[1] == 'p' && pwrite(open("/proc/self/mem", O_WRONLY), "\\2", 1, (long)byte) != 1)
        return 1;
    printf("%d", answer());
}
"""


class SavedCode(Scenario):
    launcher = []

    def setUp(self):
        super().setUp()
        self.cache = self.directory / "cache/everycall"
        self.environment = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(self.cache.parent),
                            "PERL_HASH_SEED": "0"}

    def build(self, name, source, flags=""):
        (self.directory / "source.c").write_text(source)
        self.shell(f"gcc -O1 -I'{TESTS}/count/cases' source.c -o {name} {flags}")

    def library(self, name, instructions, function="work"):
        self.build(name, LIBRARY % (function, instructions), "-shared -fPIC")

    def counted(self, *words, **variables):
        done = self.run_here(*self.launcher, EVERYCALL, "count", "-q", "-o", "out", *words,
                             env=self.environment | variables)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.output = done.stdout
        return self.read()

    def saved(self):
        return [path for path in self.cache.glob("code-*") if path.stat().st_size]

    def save(self, *words):
        for expected in (0, 1):
            self.counted(*words)
            self.assertEqual(len(self.saved()), expected)

    def restored(self, *words, **variables):
        """Runs on the one saved file, whose time then shows that it was read."""
        [path] = self.saved()
        with path.open() as file:
            os.utime(path, (0, 0))
            part = self.counted(*words, **variables)
            self.assertGreater(os.fstat(file.fileno()).st_mtime, 0)
        return part

    def assert_same_counts(self, part, other):
        self.assertEqual(part.self_cost, other.self_cost)
        self.assertEqual(part.line_cost, other.line_cost)
        self.assertEqual(part.arcs, other.arcs)

    def test_another_input_has_the_counts_of_a_first_run_in_every_tier(self):
        (self.directory / "lines").write_text("".join(f"{n * 7919 % 1000} x\n" for n in range(3000)))
        for tier in TIERS:
            with self.subTest(tier):
                shutil.rmtree(self.cache, ignore_errors=True)
                self.save(tier, "sed", "-E", r"s/([0-9]+) x/\1\1/", "lines")
                other = ["sed", "-n", r"/^[1-4]\{2\} /{y/123/abc/;p}", "lines"]
                expected = self.counted(tier, "--reuse-code=no", *other)
                self.assert_same_counts(self.restored(tier, *other), expected)

    def test_call_stacks_are_those_of_a_first_run_and_each_setting_has_its_own_code(self):
        (self.directory / "lines").write_text("".join(f"{n * 7919 % 1000} x\n" for n in range(300)))
        settings = [["--stacks"], ["--stacks", "--stacks-limit=500000"], []]
        other = ["sed", "-n", r"/^[1-4]\{2\} /{y/123/abc/;p}", "lines"]
        for files, options in enumerate(settings, 1):
            for _ in range(2):
                self.counted(*options, "sed", "-E", r"s/([0-9]+) x/\1\1/", "lines")
            self.assertEqual(len(self.saved()), files)
        for options in settings[:2]:
            expected = self.counted(*options, "--reuse-code=no", *other)
            stacks = stack_lines.read_parts(self.directory / "out")
            self.assert_same_counts(self.counted(*options, *other), expected)
            self.assertEqual(stack_lines.read_parts(self.directory / "out"), stacks)

    @needs("setarch")
    def test_simulated_events_are_those_of_a_first_run(self):
        self.launcher = ["setarch", "--addr-no-randomize"]  # The vDSO's address moves a few misses.
        (self.directory / "lines").write_text("".join(f"{n * 7919 % 1000} x\n" for n in range(300)))
        settings = [["--cache-sim=yes", "--cycle-estimation=yes"],
                    ["--cache-sim=yes", "--D1=4096,2,64", "--branch-sim=yes"],
                    ["--cycles"]]
        other = ["sed", "-n", r"/^[1-4]\{2\} /{y/123/abc/;p}", "lines"]
        for files, options in enumerate(settings, 1):
            with self.subTest(options):
                for _ in range(2):
                    self.counted(*options, "sed", "-E", r"s/([0-9]+) x/\1\1/", "lines")
                self.assertEqual(len(self.saved()), files)
                expected = self.counted(*options, "--reuse-code=no", *other)
                found = self.counted(*options, *other)
                self.assertEqual(found.totals, expected.totals)
                self.assert_same_counts(found, expected)

    def test_code_from_a_far_larger_run_is_replaced_when_many_processes_lose_by_it(self):
        self.build("prog", TWO_SIZES)
        self.save("./prog", "large")
        [path] = self.saved()
        large = path.stat().st_size
        self.restored("./prog")
        self.assertEqual(path.stat().st_size, large)
        self.counted("--trace-children=yes", "sh", "-c", "for n in 1 2 3 4; do ./prog; done; :")
        self.assertIn(path.stat().st_size, range(1, large))

    def test_a_library_that_is_built_again_has_its_new_code_and_names(self):
        self.library("libwork.so", 3)
        self.build("prog", CALLER, "-L. -lwork -Wl,-z,now,-rpath,$PWD")
        for tier in TIERS:
            with self.subTest(tier):
                shutil.rmtree(self.cache, ignore_errors=True)
                self.library("libwork.so", 3)
                self.save(tier, "./prog")
                self.assertEqual(self_costs(self.restored(tier, "./prog"))["work"], 3000)
                self.library("libwork.so", 5)
                self.assertEqual(arcs(self.restored(tier, "./prog"))["main", "work"], (1000, 5000))

    def test_a_symbol_that_is_bound_otherwise_is_followed(self):
        self.library("libfirst.so", 3, "other")
        self.library("libwork.so", 4)
        self.build("prog", CALLER,
                   "-fno-plt -L. -Wl,--no-as-needed -lfirst -lwork -Wl,-z,now,-rpath,$PWD")
        self.save("--hot-calls=4", "./prog")
        self.library("libfirst.so", 3)  # All else stays where it was.
        self.assertEqual(arcs(self.restored("--hot-calls=4", "./prog"))["main", "work"], (1000, 3000))

    def test_libraries_may_come_in_another_order_or_not_at_all(self):
        self.library("a.so", 3)
        self.library("b.so", 5)
        self.build("prog", LOADER)
        self.save("./prog", "./a.so", "./b.so")
        for libraries in (["./b.so", "./a.so"], ["./b.so"], []):
            with self.subTest(libraries):
                expected = self.counted("--reuse-code=no", "./prog", *libraries)
                self.assert_same_counts(self.restored("./prog", *libraries), expected)

    def test_code_that_a_process_has_changed_is_its_own(self):
        self.build("prog", PATCHER)
        for first, second, printed in (("mprotect", "none", "1"), ("proc", "none", "1"),
                                       ("none", "mprotect", "2")):
            with self.subTest(first=first, second=second):
                shutil.rmtree(self.cache, ignore_errors=True)
                self.save("./prog", first)
                self.restored("./prog", second)
                self.assertEqual(self.output, printed)

    def test_a_damaged_file_is_replaced(self):
        expected = self.counted("--reuse-code=no", "true")
        self.save("true")
        [path] = self.saved()
        whole = path.read_bytes()
        middle = len(whole) // 2
        for damaged in (whole[:middle], whole[:5], whole + b"x", bytes(len(whole)),
                        whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:]):
            path.write_bytes(damaged)
            self.assert_same_counts(self.counted("true"), expected)
            self.assertEqual(path.stat().st_size, len(whole))
            self.assert_same_counts(self.restored("true"), expected)

    def test_names_and_lines_are_kept_too_and_follow_the_debug_file(self):
        self.build("prog", "char room[2 << 20];\nint main(void) {\n    return 0;\n}\n", "-g")
        self.shell("objcopy --only-keep-debug prog prog.debug; strip prog\n"
                   "objcopy --add-gnu-debuglink=prog.debug prog")
        expected = self.counted("--reuse-code=no", "./prog")
        self.assertIn(("main", 4), [(function.name, line.number) for function, line in expected.line_cost])
        for _ in range(3):
            self.assert_same_counts(self.counted("./prog"), expected)
        kept = [path for path in self.cache.iterdir() if path.stat().st_size]
        self.assertEqual({path.name.split("-")[0] for path in kept}, {"code", "functions", "lines"})
        for path in kept:
            path.write_bytes(b"\xff" * 64 + path.read_bytes()[64:])
        self.assert_same_counts(self.counted("./prog"), expected)
        (self.directory / "prog.debug").unlink()
        self.assertNotIn("main", self_costs(self.counted("./prog")))

    def test_concurrent_runs_agree_and_leave_one_file(self):
        expected = self.counted("--reuse-code=no", "true")
        for _ in range(3):
            runs = [subprocess.Popen([EVERYCALL, "count", "-q", "-o", f"{n}.out", "true"],
                                     cwd=self.directory, env=self.environment) for n in range(4)]
            self.assertEqual([run.wait(120) for run in runs], [0] * 4)
            for n in range(4):
                self.assert_same_counts(self.read(f"{n}.out"), expected)
        self.assertEqual(len(list(self.cache.glob("code-*"))), 1)

    def test_the_processes_of_one_run_share_their_code(self):
        self.library("a.so", 3)
        self.build("prog", LOADER)
        done = self.count("-q", "--trace-children=yes", "-o", "out", "sh", "-c",
                          "for n in 1 2 3 4; do ./prog ./a.so; done; :", env=self.environment)
        self.assertEqual((done.returncode, len(self.saved())), (0, 1))
        first, *others = [self.read(name) for name in self.files("out.*")]
        self.assertEqual(len(others), 3)
        for other in others:
            self.assert_same_counts(other, first)

    def test_forked_children_have_the_counts_of_a_first_run(self):
        self.build("prog", FORKER)
        runs = []
        for run in range(3):
            self.counted("./prog")
            runs.append([self.read(name) for name in ["out", *self.files("out.*")[-1:]]])
            self.shell("rm out.*")
            self.assertEqual(len(self.saved()), min(run, 1))
        for first, last in zip(runs[0], runs[2], strict=True):
            self.assert_same_counts(first, last)

    def test_a_limit_on_file_sizes_costs_only_time(self):
        for _ in range(3):
            self.counted("--trace-children=yes", "sh", "-c", "ulimit -f 1000; exec echo alive")
            self.assertEqual(self.output, "alive\n")

    def test_the_directory_is_private_and_bounded(self):
        self.counted("true")
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o700)
        for age, name in enumerate(["code-new", "code-old", "notes"]):
            with (self.cache / name).open("w") as file:
                file.truncate(600 << 20)
            os.utime(self.cache / name, (1000 - age, 1000 - age))
        self.counted("true")
        self.assertEqual([(self.cache / name).exists() for name in ("code-new", "code-old", "notes")],
                         [True, False, True])

    def test_nothing_is_kept_where_it_is_unwanted_or_unsafe(self):
        self.counted("--reuse-code=no", "true")
        self.assertFalse(self.cache.exists())
        for option in ("--separate-callers=1", "--collect-jumps=yes", "--heap", "--fn-skip=*alloc"):
            self.counted(option, "true")
        self.assertEqual(list(self.cache.glob("code-*")), [])
        shutil.rmtree(self.cache)
        self.cache.mkdir()
        self.cache.chmod(0o777)
        self.counted("true")
        self.assertEqual(list(self.cache.iterdir()), [])
        self.counted("true", XDG_CACHE_HOME="/proc/nowhere")
