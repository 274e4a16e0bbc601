"""Records the profiles whose numbers browser/numbers.test.js compares with report's, and runs it."""

import os
import unittest

from support import BUILD, EVERYCALL, TESTS, Scenario, needs

ALLOCATOR = """#include <stdlib.h>
#include <string.h>
static void *volatile kept[64];
__attribute__((noipa)) void swell(void) { for (int i = 0; i < 64; i++) kept[i] = malloc(16384); }
__attribute__((noipa)) void name(void) { kept[0] = strdup("123456789"); }
int main(void) { swell(); for (int i = 0; i < 64; i++) free(kept[i]); name(); }
"""


@needs("chromium", "node", "npm")
@unittest.skipIf("EVERYCALL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(),
                 "test_server covers the sanitized server")
class Numbers(Scenario):
    def test_in_a_browser(self):
        self.shell(f"'{TESTS.parent}/web/tools/install.sh'")
        count = f"'{EVERYCALL}' count -q"
        build = f"gcc -g -O1 -static -nostdlib '{TESTS}/view/programs/cycle.c'"
        (self.directory / "heap.c").write_text(ALLOCATOR)
        self.shell(f"{build} -o cycle && cp cycle moved && gcc -g -O1 -fno-builtin heap.c -o heap")
        for options in ("-o calls.out --dump-instr=yes --read-inline-info=yes ./cycle",
                        "-o stacks.out --dump-instr=yes --read-inline-info=yes --stacks ./cycle",
                        "-o moved.out --cache-sim=yes ./moved", "-o heap.out --heap ./heap"):
            self.shell(f"{count} {options}")
        done = self.run_here("node", "--test-reporter=spec", TESTS / "view/browser/numbers.test.js",
                             env={**os.environ, "EVERYCALL": EVERYCALL}, timeout=500)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
