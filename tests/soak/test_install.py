"""Installs what is committed, from a git URL and from its package, and removes the checkout."""

from project.installation import Installation
from support import TESTS, needs


@needs("git", "dpkg-deb")
class FromGit(Installation):
    def test_both_installations_work_without_the_checkout(self):
        self.shell(f"git clone -q '{TESTS.parent.as_uri()}' checkout")
        done = self.run_here("make", "-C", "checkout", "install", "package", f"PREFIX={self.directory}/first",
                             timeout=1800)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.unpack("checkout/build", "packaged")
        self.shell("rm -rf checkout && mv first moved")
        for tree in ("moved", "packaged"):
            with self.subTest(tree):
                self.check_commands(tree)
