#!/bin/sh
# Usage: test-fresh-debian.sh [TARGET...]
# Clones HEAD into a new minimal Debian 12 root that has only git and make, and makes the targets
# there (default: demo and test), which shows a package that install-packages.sh has left out.
# Needs root and 6 GB in TMPDIR. MIRROR names another Debian mirror. A root that failed is kept.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- demo test
[ "$(id -u)" = 0 ] || { echo "Making a Debian root needs root: use sudo." >&2 && exit 1; }

root=$(mktemp -d -t everycall-debian-XXXXXX)
chmod 755 "$root"
echo "Installing Debian 12 in $root"
debootstrap --variant=minbase --include=git,make bookworm "$root" "${MIRROR:-http://deb.debian.org/debian}" >"$root.log" ||
	{ tail "$root.log" >&2 && exit 1; }
rm "$root.log"
# It reaches Debian's and npm's servers as this machine does.
cp /etc/hosts "$root/etc/hosts"
[ ! -d /usr/local/share/ca-certificates ] || cp -rL /usr/local/share/ca-certificates "$root/usr/local/share/"
echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/disposable"
git clone -q "file://$(git rev-parse --path-format=absolute --git-common-dir)" --no-checkout "$root/everycall"
git -C "$root/everycall" checkout -q --detach "$(git rev-parse HEAD)"

# The mounts, and any server that a package starts, end with the namespaces.
# shellcheck disable=SC2016 # The inner shell expands them.
unshare --mount --pid --fork --kill-child sh -ec '
	mount -t proc proc "$0/proc"
	mount --rbind /dev "$0/dev"
	mount --rbind /sys "$0/sys"
	chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin make -C /everycall "$@"' "$root" "$@"
rm -rf --one-file-system "$root"
echo "Passed in a fresh Debian 12: make $*"
