"""This build, installed and then moved, and its package. soak_install.py starts from a clone."""

import os
import re
import unittest

from project.installation import Installation
from support import BUILD, EVERYCALL, needs, options_of

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(prog C)
find_package(everycall 0.1 REQUIRED)
foreach(library everycall static)
  add_executable(with-${library} prog.c)
  target_link_libraries(with-${library} everycall::${library} everycall::hooks)
endforeach()
"""

# Types a line and a tab into an interactive zsh, which is the only kind that completes.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'everycall() { print "got:$*:"; }'
zpty -w shell "$2"$'\t'
zpty -r shell output '*got:[a-z]*:*'
print -r -- $output
"""

needs_plugin = unittest.skipUnless((BUILD / "instrument_attribute.so").exists(), "needs the GCC plugin")


class MovedTree(Installation):
    def setUp(self):
        super().setUp()
        self.shell(f"cmake --install '{BUILD}' --prefix first && mv first tree")
        self.tree = self.directory / "tree"

    def options_by_command(self):
        commands = re.findall(r"^  (\w+) ", self.shell(f"'{EVERYCALL}' --help"), re.M)
        self.assertIn("count", commands)
        return {command: options_of(command) for command in commands}

    def check_completion(self, complete):
        for command, options in self.options_by_command().items():
            self.assertIn(command, complete(f"everycall {command[:3]}"))
            self.assertEqual({word.rstrip("=") for word in complete(f"everycall {command} --")},
                             {option for option in options if "*" not in option})
        for line, values in (("count -o out --cache-sim=", {"yes", "no"}), ("pgo --format=b", {"bolt"}),
                             ("export --format=pp", {"pprof"})):
            self.assertEqual({word.split("=")[-1] for word in complete(f"everycall {line}")}, values)

    @needs_plugin
    def test_the_commands_work(self):
        self.shell("mv tree 'a tree'")
        self.check_commands("a tree")

    def test_no_file_leads_back_to_the_checkout(self):
        for path in self.tree.rglob("*"):
            self.assertTrue(path.resolve(strict=True).is_relative_to(self.tree), path)
            if path.is_file() and not path.read_bytes().startswith((b"\x7fELF", b"!<arch>")):
                self.assertNotIn(os.fsencode(f"{BUILD}/"), path.read_bytes(), path)
        dynamic = self.shell("readelf -d tree/bin/* tree/lib/*.so tree/libexec/everycall/every*")
        self.assertNotRegex(dynamic, "RPATH|RUNPATH")

    def test_the_functions_of_the_library_have_a_version(self):
        names = re.findall(r" (everycall_\S+)", self.shell("nm -D --defined-only tree/lib/libeverycall.so"))
        self.assertEqual({name.partition("@@")[2] for name in names}, {"EVERYCALL_1"})

    @needs("pkg-config")
    def test_pkg_config_finds_the_library(self):
        self.shell(f"export PKG_CONFIG_PATH='{self.tree}/lib/pkgconfig'\n"
                   "gcc $(pkg-config --variable=gcc_hooks everycall) prog.c "
                   "$(pkg-config --cflags --libs everycall)\n"
                   "./a.out; tree/bin/everycall trace -q --hooks ./a.out")
        self.assertEqual(self.calls(EVERYCALL, "everycall.trace"), {"chosen": 7, "other": 7})

    @needs("clang")
    def test_cmake_finds_the_libraries(self):
        (self.directory / "CMakeLists.txt").write_text(PROJECT)
        for compiler in ("gcc", "clang"):
            self.shell(f"CC={compiler} cmake -G Ninja -B {compiler} -DCMAKE_PREFIX_PATH='{self.tree}'\n"
                       f"cmake --build {compiler}")
            for library in ("everycall", "static"):
                self.shell(f"tree/bin/everycall trace -q --hooks {compiler}/with-{library}")
                self.assertEqual(self.calls(EVERYCALL, "everycall.trace"), {"chosen": 7, "other": 7})

    @needs("groff")
    def test_the_man_pages_have_every_option(self):
        def show(name):
            done = self.run_here("groff", "-man", "-ww", "-Tascii", "-P-cbou",
                                 f"tree/share/man/man1/{name}.1")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            return done.stdout

        overview = show("everycall")
        for command, options in self.options_by_command().items():
            self.assertIn(f"everycall-{command}(1)", overview)
            page = show(f"everycall-{command}")
            for option in options:
                self.assertIn(option, page)

    def test_bash_completes(self):
        def complete(line):
            script = ('. tree/share/bash-completion/completions/everycall; COMP_LINE=$0 COMP_POINT=${#0}; '
                      '_everycall; echo "${COMPREPLY[@]}"')
            return self.run_here("bash", "-uc", script, line, check=True).stdout.split()

        self.check_completion(complete)
        self.assertIn("gzip", complete("everycall count -o out gzi"))
        self.assertEqual(complete("everycall count gzip --"), [])

    @needs("fish")
    def test_fish_completes(self):
        def complete(line):
            script = "source tree/share/fish/vendor_completions.d/everycall.fish; complete -C $argv[1]"
            done = self.run_here("fish", "--no-config", "-c", script, line, check=True,
                                 env={**os.environ, "HOME": str(self.directory)})
            return [answer.split("\t")[0] for answer in done.stdout.splitlines()]

        self.check_completion(complete)

    @needs("zsh")
    def test_zsh_completes(self):
        for typed, completed in (("rep", "report"), ("count --cache-sim=y", "count --cache-sim=yes"),
                                 ("trace --mute", "trace --mute-hot"), ("diff pro", "diff prog.c"),
                                 ("config --li", "config --libs")):
            done = self.run_here("zsh", "-fc", ZSH, "zsh", self.tree / "share/zsh/site-functions",
                                 f"everycall {typed}")
            self.assertIn(f"got:{completed}:", done.stdout)


class Package(Installation):
    @needs("dpkg-shlibdeps", "file")
    @needs_plugin
    def test_it_declares_its_libraries_and_works(self):
        self.shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B made")
        self.unpack("made", "packaged")
        self.check_commands("packaged")
