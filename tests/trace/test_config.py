"""everycall config, in the build and in an installed tree that was moved."""

import shlex
from pathlib import Path

from support import BUILD, EVERYCALL, TESTS, Scenario, needs

PROGRAM = "#include <everycall.h>\nint main(void) { everycall_mark(\"here\"); return 0; }\n"


class Config(Scenario):
    def test_flags_come_on_one_line_in_the_order_asked(self):
        libs, cflags = (self.shell(f"'{EVERYCALL}' config {option}").strip()
                        for option in ("--libs", "--cflags=clang"))
        self.assertEqual(self.shell(f"'{EVERYCALL}' config --libs --cflags=clang"),
                         f"{libs} {cflags}\n")
        self.assertIn("-finstrument-functions-after-inlining", cflags)

    def test_bad_requests_print_nothing_and_say_why(self):
        for words, mention in ([], "--cflags"), (["--libs", "--cflags=icc"], "--cflags=gcc or"), \
                (["--lib"], "did you mean --libs"), (["--libs=x"], "takes no value"):
            done = self.run_here(EVERYCALL, "config", *words)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(mention, done.stderr)

    @needs("cmake")
    def test_a_moved_tree_finds_its_own_files(self):
        self.shell(f"cmake --install '{BUILD}' --prefix first && mv first 'moved tree'")
        tree = self.directory / "moved tree"
        config = f"'{tree}/bin/everycall' config"
        (self.directory / "prog.c").write_text(PROGRAM)
        flags = self.shell(f"{config} --cflags --libs")
        for option in ("-I", "-L", "-rpath,"):
            self.assertNotIn(f"{option}{TESTS.parent}/", flags)
        self.assertIn(f"-I{tree}/include", shlex.split(flags))
        self.shell(f"gcc prog.c -o prog {flags} ./prog")

        for option, name in (("--gcc-plugin", "instrument_attribute.so"),
                             ("--clang-plugin", "instrument_attribute_clang.so"),
                             ("--compat-dir", "compat")):
            done = self.run_here("sh", "-c", f"{config} {option}")
            if (BUILD / name).exists():
                self.assertEqual(Path(done.stdout.strip()).name, name)
                self.assertTrue(done.stdout.startswith(str(tree)))
            else:
                self.assertEqual(done.returncode, 2)
                self.assertIn(f"cannot find {name}", done.stderr)
