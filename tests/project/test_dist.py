"""Getting everycall onto other machines: the archive, a build that lacks libraries, and the CI script."""

import os
import re
import subprocess

from project.installation import Installation
from support import BUILD, TESTS, Scenario, needs

TOP = TESTS.parent
LOOP = ("#include <stdlib.h>\n"
        "int main(int count, char **words) { for (volatile int i = atoi(words[1]) * %d; i; i--); }\n")


def setUpModule():
    subprocess.run(["cmake", "--build", BUILD, "--target", "dist"], check=True, stdout=subprocess.DEVNULL)


def archive():
    return max(BUILD.glob("everycall-*-linux-x86_64.tar.gz"), key=os.path.getmtime)


class Archive(Installation):
    def setUp(self):
        super().setUp()
        self.shell(f"mkdir 'a tree'; tar -xzf '{archive()}' --strip-components=1 -C 'a tree'")
        self.tree = self.directory / "a tree"
        self.everycall = self.tree / "bin/everycall"

    def test_it_works_wherever_it_is_unpacked_and_has_each_librarys_licence(self):
        self.check_commands("a tree")
        licences = self.tree / "share/doc/everycall/bundled"
        packages = dict(re.findall(r"^(\S+)\t(\S+)\t", (licences / "README").read_text(), re.M))
        for library in (self.tree / "lib/everycall/bundled").iterdir():
            self.assertTrue((licences / f"{packages[library.name]}.copyright").read_text())

    def test_its_libraries_and_the_programs_stay_apart(self):
        self.shell("""mkdir own; echo broken > own/libz.so.1
            echo '#include <stdio.h>
            __attribute__((constructor)) void greet(void) { puts("preloaded"); }' |
            gcc -shared -fPIC -xc - -o own/greet.so""")
        variables = {"LD_LIBRARY_PATH": "own", "LD_PRELOAD": "own/greet.so"}
        command = self.everycall, "count", "-q", "-o", "out"
        done = self.run_here(*command, "/usr/bin/env", env=variables)
        native = self.run_here("/usr/bin/env", env=variables)
        self.assertEqual((done.stdout, done.stderr), (native.stdout, ""))
        maps = self.run_here(*command, "cat", "/proc/self/maps").stdout
        self.assertIn("libc.so", maps)
        self.assertNotIn("bundled", maps + (self.directory / "out").read_text())

    def test_it_saves_code_and_starts_from_it(self):
        cache = self.directory / "cache"
        costs = []
        for _ in range(3):
            self.run_here(self.everycall, "count", "-o", "out", "/bin/true",
                          env={"XDG_CACHE_HOME": str(cache)})
            costs.append(self.read().self_cost)
        self.assertEqual([path.stat().st_size > 0 for path in cache.glob("everycall/code-*")], [True])
        self.assertEqual(costs[2], costs[0])

    def test_a_program_that_is_taken_out_of_it_says_what_it_lacks(self):
        self.shell("mkdir -p other/bin; cp 'a tree/bin/everycall' other/bin")
        done = self.run_here("other/bin/everycall", "--version")
        self.assertEqual(done.returncode, 125)
        self.assertRegex(done.stderr, "cannot load its own file .*/other/bin/../lib/everycall/bundled/ld-")


class Configuration(Scenario):
    def test_a_library_that_cannot_be_used_is_named(self):
        self.shell("mkdir broken; echo '#error' | tee broken/jansson.h > broken/zstd.h")
        done = self.run_here("cmake", "-S", TOP, "-B", "build", "-G", "Ninja",
                             f"-DCMAKE_C_FLAGS=-I{self.directory}/broken")
        self.assertEqual(done.returncode, 1)
        self.assertEqual(re.findall(r"Debian: (\S+)\)", done.stderr), ["libzstd-dev", "libjansson-dev"])


@needs("git", "curl")
class Gate(Scenario):
    def setUp(self):
        super().setUp()
        self.needs_cpu("avx2")
        self.shell("git init -q origin")
        self.base = self.commit(100)

    def commit(self, factor, also=":"):
        (self.directory / "origin/loop.c").write_text(LOOP % factor)
        return self.shell(f"cd origin; {also}; git add .\n"
                          "git -c user.name=A -c user.email=a@example.org commit -qm Change\n"
                          "git rev-parse HEAD").strip()

    def gate(self, benchmarks, **variables):
        """Runs the script as the action does, in a shallow clone."""
        self.shell("rm -rf clone step.md; git clone -q --depth=1 \"file://$PWD/origin\" clone")
        variables = {"PATH": f"{BUILD}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "../step.md",
                     "GATE_BASE": self.base, "GATE_BUILD": "gcc -O1 loop.c -o loop",
                     "GATE_BENCHMARKS": benchmarks, **variables}
        done = self.run_here("env", "-C", "clone", TOP / "packaging/gate.sh", env=variables)
        self.assertEqual(len(self.shell("git -C clone worktree list").splitlines()), 1)
        return done

    def test_growth_fails_the_benchmark_that_has_it(self):
        self.commit(110)
        suite = "# Two loops\r\nlong ./loop 10000\r\n\r\nempty   ./loop 0 | cat\r\n"
        done = self.gate(suite, GATE_ARCHIVE=archive().as_uri(), PATH="/usr/bin:/bin")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, r"the benchmark long grew \(\+9\.")
        self.assertNotRegex(done.stderr, "empty grew")
        self.assertIn("long", done.stdout)
        self.assertEqual((self.directory / "step.md").read_text(), done.stdout)
        self.assertEqual(self.gate(suite, GATE_ARCHIVE=str(archive()), PATH="/usr/bin:/bin",
                                   GATE_DIFF_OPTIONS="--fail-above=2 --limit=l*:Ir:20").returncode, 0)

    def test_a_benchmark_that_fails_is_new_on_the_base_and_a_failure_on_the_head(self):
        self.commit(100, also="touch added")
        done = self.gate("old ./loop 1\nnew test -e added")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("`new` ended with status 1 on the base", done.stdout)
        done = self.gate("old test ! -e added")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("`old` ended with status 1 on the head", done.stdout)

    def test_mistakes_are_named(self):
        for message, benchmarks, variables in [
                ("two benchmarks are named a", "a true\na true", {}),
                ("./loop is no name", "./loop 1", {}),
                ("has no command", "a", {}),
                ("cannot find the revision gone", "a true", {"GATE_BASE": "gone"}),
                ("the build fails on the base", "a true", {"GATE_BUILD": "false\ntrue"}),
                ("could not count a", "a true", {"GATE_COUNT_OPTIONS": "--no-such-option"}),
                ("cannot unpack loop.c", "a true", {"GATE_ARCHIVE": "loop.c"})]:
            with self.subTest(message):
                done = self.gate(benchmarks, **variables)
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)

    def test_the_action_sets_every_variable_that_the_script_reads(self):
        action, script = ((TOP / name).read_text() for name in ("action.yml", "packaging/gate.sh"))
        self.assertEqual(set(re.findall(r"GATE_[A-Z_]+", action)), set(re.findall(r"GATE_[A-Z_]+", script)))
        self.assertEqual(set(re.findall(r"inputs\.([\w-]+)", action)),
                         set(re.findall(r"^  ([\w-]+):\n    description", action, re.M)))
