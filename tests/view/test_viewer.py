"""Records the files that the tests in browser/ click through, and runs those."""

from support import EVERYCALL, TESTS
from view.scenario import InBrowser

COUNT = (f"'{EVERYCALL}' count -q --dump-instr=yes --read-inline-info=yes --branch-sim=yes "
         "--separate-threads=yes --combine-dumps=yes --dump-before=game::quit "
         "--separate-par=game::integrate:2:40,60")


class Viewer(InBrowser):
    def test_in_a_browser(self):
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
        self.run_script("all.js", timeout=850)
