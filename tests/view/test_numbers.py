"""Records the profiles whose numbers browser/numbers.test.js compares with report's, and runs it."""

from support import EVERYCALL, TESTS
from view.scenario import InBrowser

ALLOCATOR = """#include <stdlib.h>
#include <string.h>
static void *volatile kept[64];
__attribute__((noipa)) void swell(void) { for (int i = 0; i < 64; i++) kept[i] = malloc(16384); }
__attribute__((noipa)) void name(void) { kept[0] = strdup("123456789"); }
int main(void) { swell(); for (int i = 0; i < 64; i++) free(kept[i]); name(); }
"""


class Numbers(InBrowser):
    def test_in_a_browser(self):
        count = f"'{EVERYCALL}' count -q"
        build = f"gcc -g -O1 -static -nostdlib '{TESTS}/view/programs/cycle.c'"
        (self.directory / "heap.c").write_text(ALLOCATOR)
        self.shell(f"{build} -o cycle && cp cycle moved && gcc -g -O1 -fno-builtin heap.c -o heap")
        for options in ("-o calls.out --dump-instr=yes --read-inline-info=yes ./cycle",
                        "-o stacks.out --dump-instr=yes --read-inline-info=yes --stacks ./cycle",
                        "-o moved.out --cache-sim=yes ./moved", "-o heap.out --heap ./heap"):
            self.shell(f"{count} {options}")
        self.run_script("numbers.test.js", timeout=500)
