"""Real programs have the same counts when they start from the code of a run with another input."""

import os

from support import Scenario, needs

PYTHON = "/usr/bin/python3"


class SavedCode(Scenario):
    def counted(self, *words):
        environment = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(self.directory),
                       "PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0"}
        done = self.count("-q", "-o", "out", *words, env=environment)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        part = self.read()
        return done.stdout, part.line_cost, part.arcs

    def check(self, first, second):
        expected = self.counted("--reuse-code=no", *second)
        for _ in range(2):
            self.counted(*first)
        self.assertTrue(any(path.stat().st_size for path in self.directory.glob("everycall/code-*")))
        self.assertTrue(self.counted(*second) == expected)

    @needs(PYTHON)
    def test_python_with_other_extension_modules(self):
        python = [PYTHON, "-B", "-P", "-c"]
        self.check([*python, "import decimal, json; print(sum(decimal.Decimal(n) for n in range(99999)))"],
                   [*python, "import json, bz2; print(len(json.dumps([str(n) for n in range(99999)])))"])

    @needs("perl")
    def test_perl(self):
        self.check(["perl", "-e", "$h{$_ % 999} .= $_ for 1..99999; print length $h{7}"],
                   ["perl", "-e", "print scalar grep /7+1$/, sort map { $_ * 31 } 1..99999"])

    def test_the_c_compiler(self):
        cc1 = [self.shell("gcc -print-prog-name=cc1").strip(), "-quiet", "-O2", "-frandom-seed=1", "-o", "-"]
        (self.directory / "a.c").write_text("int f(int *p, int n) { while (n--) *p++ *= n; return *p; }")
        (self.directory / "b.c").write_text("double g(double x, int n) { return n ? x * g(x, n - 1) : 1; }")
        self.check([*cc1, "a.c"], [*cc1, "b.c"])
