"""Records the files that the tests in browser/ click through, and runs those."""

import os
import unittest

from support import BUILD, EVERYCALL, TESTS, Scenario, needs

COUNT = (f"'{EVERYCALL}' count -q --dump-instr=yes --read-inline-info=yes --branch-sim=yes "
         "--separate-threads=yes --combine-dumps=yes --dump-before=game::quit "
         "--separate-par=game::integrate:2:40,60")


@needs(os.environ.get("EVERYCALL_BROWSER", "chromium"), "node", "npm")
@unittest.skipIf("EVERYCALL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(),
                 "test_server covers the sanitized server")
class Viewer(Scenario):
    def test_in_a_browser(self):
        self.shell(f"'{TESTS.parent}/web/tools/install.sh'")
        config = f"'{EVERYCALL}' config"
        build = f"g++ -g -O2 $({config} --cflags) '{TESTS}/trace/programs/game.cpp' $({config} --libs)"
        self.shell(f"{build} -o game")
        for options in ("-o game.trace --args=game::load_texture:frame ./game",
                        "-o late.trace --flight=4K ./game",
                        "-o flight.trace --flight=64K --trigger=game::load_texture@30ms ./game",
                        "-o empty.trace --hooks true"):
            self.shell(f"'{EVERYCALL}' trace -q {options}")
        for name, steps in (("old", 10), ("new", 25)):
            self.shell(f"{COUNT} -o {name}.out ./game {steps}")
        done = self.run_here("node", "--test-reporter=spec", TESTS / "view/browser/all.js",
                             env={**os.environ, "EVERYCALL": EVERYCALL}, timeout=850)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
