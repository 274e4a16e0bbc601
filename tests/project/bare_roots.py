"""`make test-dist`: the archive works for an ordinary user in roots that have none of its libraries.

Needs root. MIRROR names another Debian mirror.
"""

import json
import os
import subprocess

from project.installation import PROGRAM, first_page
from project.test_dist import archive
from support import TESTS, Scenario

NOBODY = 65534
EVERYCALL = "/home/everycall/bin/everycall"


class BareRoots(Scenario):
    def in_root(self, *command):
        return ["unshare", f"--mount-proc={self.directory}/root/proc", "env", "-i", "/usr/sbin/chroot",
                f"--userspec={NOBODY}:{NOBODY}", f"{self.directory}/root", *command]

    def everycall(self, *words, status=0):
        done = self.run_here(*self.in_root(EVERYCALL, *words))
        self.assertEqual(done.returncode, status, done.stderr)
        if status == 0:
            self.assertNotIn("warning", done.stderr)
        return done.stdout

    def calls(self, file):
        report = json.loads(self.everycall("report", "--format=json", "--top=0", file))
        return [row["calls"] for row in report["functions"] if row["name"] == "chosen"]

    def install(self, compiler):
        (self.directory / "old.c").write_text(PROGRAM)
        (self.directory / "new.c").write_text(PROGRAM.replace("i < 7", "i < 70000"))
        self.shell(f"""mkdir -p root/proc root/home/everycall
            tar -xzf '{archive()}' --strip-components=1 -C root/home/everycall
            for name in old new; do
                {compiler} -g -O2 -I'{TESTS.parent}/include' $name.c -o root/home/$name
            done
            chown {NOBODY} root/home""")

    def check_commands(self):
        for name in "old", "new":
            self.everycall("count", "-o", f"/home/{name}.out", f"/home/{name}")
        self.everycall("trace", "-o", "/home/old.trace", "/home/old")
        self.assertEqual([self.calls(f"/home/{file}") for file in ("old.out", "new.out", "old.trace")],
                         [[7], [70000], [7]])
        self.assertIn("chosen", self.everycall("diff", "--fail-above=2", "/home/old.out", "/home/new.out",
                                               status=1))
        self.assertIn(b"<title>everycall", first_page(self.in_root(EVERYCALL), "/home/old.trace"))

    def check_debian(self, release):
        mirror = os.environ.get("MIRROR", "http://deb.debian.org/debian")
        subprocess.run(["debootstrap", "--variant=minbase", release, self.directory / "root", mirror],
                       check=True, stdout=subprocess.DEVNULL)
        self.install("gcc")
        self.check_commands()
        self.everycall("count", "--trace-children=yes", "-o", "/home/run/", "/bin/sh", "-c",
                       "/home/old | /home/old")
        self.assertEqual(self.calls("/home/run"), [14])

        self.shell("root/home/everycall/bin/everycall config --cflags > flags\n"
                   "gcc -O2 $(cat flags) old.c -Lroot/home/everycall/lib -leverycall -o root/home/hooked")
        self.everycall("trace", "-o", "/home/hooked.trace", "/home/hooked")
        self.assertEqual(self.calls("/home/hooked.trace"), [7])

    def test_debian_12(self):
        self.check_debian("bookworm")

    def test_debian_13(self):
        self.check_debian("trixie")

    def test_nothing_but_a_musl_program_and_proc(self):
        self.install("musl-gcc -static")
        self.check_commands()
