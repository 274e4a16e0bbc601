"""What every installation must be able to do, however it was made."""

import json
import subprocess
import urllib.request

from support import Scenario

PROGRAM = """
#include <everycall.h>
EVERYCALL_INSTRUMENT __attribute__((noinline)) void chosen(void) { __asm__ volatile(""); }
__attribute__((noinline)) void other(void) { __asm__ volatile(""); }
int main(void) { for (int i = 0; i < 7; i++) chosen(), other(); }
"""


def first_page(everycall, file):
    """What the viewer serves at the address that it prints."""
    with subprocess.Popen([*everycall, "view", "-q", "--no-open", file], stdout=subprocess.PIPE,
                          text=True) as server:
        try:
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with browser.open(server.stdout.readline().strip(), timeout=30) as page:
                return page.read()
        finally:
            server.kill()


class Installation(Scenario):
    def setUp(self):
        super().setUp()
        (self.directory / "prog.c").write_text(PROGRAM)

    def calls(self, everycall, file):
        """How often a profile or a trace says that the program's two functions were called."""
        report = json.loads(self.shell(f"'{everycall}' report --format=json --top=0 {file}"))
        return {row["name"]: row["calls"] for row in report["functions"]
                if row["name"] in ("chosen", "other")}

    def check_commands(self, tree):
        everycall = self.directory / tree / "bin/everycall"
        config = f"'{everycall}' config"
        self.shell(f"""
            gcc -O2 prog.c -o plain -I'{tree}/include'
            eval gcc -O2 prog.c -o hooked "$({config} --cflags --libs)"
            plugin=$({config} --gcc-plugin)
            eval gcc -O2 prog.c -o chosen '-fplugin="$plugin"' "$({config} --cflags --libs)"
            '{everycall}' count -q -o counted.out ./plain
            "$({config} --compat-dir)/valgrind" -q --tool=callgrind --callgrind-out-file=compat.out ./plain
            for name in plain hooked chosen; do '{everycall}' trace -q -o $name.trace ./$name; done""")
        for file in ("counted.out", "compat.out", "plain.trace", "hooked.trace"):
            self.assertEqual(self.calls(everycall, file), {"chosen": 7, "other": 7}, file)
        self.assertEqual(self.calls(everycall, "chosen.trace"), {"chosen": 7})
        self.assertIn(b"<title>everycall", first_page([everycall], self.directory / "hooked.trace"))

    def unpack(self, folder, tree):
        """Checks what the package in a folder declares, and unpacks it."""
        [package] = (self.directory / folder).glob("everycall_*_amd64.deb")
        depends = self.shell(f"dpkg-deb --field '{package}' Depends")
        for library in ("libc6", "libdw1", "libzydis", "libmicrohttpd", "libzstd1"):
            self.assertIn(library, depends)
        self.shell(f"dpkg-deb --extract '{package}' unpacked && mv unpacked/usr '{tree}'")
