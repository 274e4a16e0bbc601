#!/bin/sh
# Usage: install-packages.sh GROUP...
# Installs the Debian packages that the groups lack, or on another distribution lists them.
set -eu

# PACKAGE or PACKAGE:COMMAND, if having the command from anywhere will do. The group "plugins" asks
# GCC for its version, so "build" must be installed first.
packages_of() {
	case $1 in
	build) echo gcc:gcc libc6-dev cmake:cmake ninja-build:ninja libzydis-dev libdw-dev libelf-dev \
		libiberty-dev libdeflate-dev libzstd-dev zlib1g-dev libjansson-dev libprotobuf-c-dev \
		protobuf-c-compiler:protoc-c libmicrohttpd-dev liblzma-dev libdebuginfod-dev ;;
	plugins) echo g++:g++ "gcc-$(gcc -dumpversion)-plugin-dev" llvm-dev ;;
	package) echo dpkg-dev:dpkg-shlibdeps file:file ;;
	test) echo libcmocka-dev python3 clang:clang lld:ld.lld musl-tools:musl-gcc valgrind:valgrind \
		perl:perl golang-go:go lua5.4:lua5.4 luajit:luajit default-jdk-headless:javac rustc:rustc \
		gcc-11 libclang-rt-14-dev clang-19 llvm-19 llvm-19-dev lld-19 bolt-19 babeltrace2 lttng-tools \
		liblttng-ust-dev zstd:zstd php-cli:php php-xdebug linux-perf:perf chromium:chromium nodejs:node \
		npm:npm ca-certificates git:git pkgconf:pkg-config procps:pgrep sqlite3:sqlite3 \
		groff-base:groff zsh:zsh fish:fish debuginfod:debuginfod dwz:dwz xz-utils:xz strace:strace curl:curl \
		libjemalloc-dev libmimalloc-dev libgoogle-perftools-dev ;;
	lint) echo libcmocka-dev python3:python3 clang-format-14 clang-tidy-14 shellcheck:shellcheck \
		flake8:flake8 mypy:mypy nodejs:node npm:npm ca-certificates ;;
	bench) echo python3 git:git procps:pgrep valgrind:valgrind lua5.4:lua5.4 sqlite3:sqlite3 xz-utils:xz \
		perl:perl nodejs:node npm:npm chromium:chromium luajit:luajit golang-go:go \
		default-jdk-headless:javac uftrace:uftrace heaptrack:heaptrack duktape-dev rustc:rustc \
		clang-19 llvm-19 lld-19 libclang-rt-19-dev time ;;
	soak) echo redis-server:redis-server redis-tools:redis-benchmark libpython3.11-testsuite \
		postgresql bubblewrap:bwrap ;;
	clients) echo python3 valgrind:valgrind nodejs:node npm:npm git:git python3-torch python3-dev \
		qtbase5-dev g++:g++ pkgconf:pkg-config ;;
	roots) echo python3 debootstrap musl-tools:musl-gcc ;;
	firefox) echo firefox-esr:firefox-esr ;;
	fuzz) echo clang:clang libclang-rt-14-dev ;;
	fresh-debian) echo debootstrap git:git ;;
	*) echo "unknown group $1" >&2 && exit 2 ;;
	esac
}

is_debian() {
	grep -qE '^ID(_LIKE)?=.*debian' /etc/os-release 2>/dev/null && command -v apt-get >/dev/null
}

is_present() {
	case $1 in
	*:*) command -v "${1#*:}" >/dev/null ;;
	*) dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed' ;;
	esac
}

missing=
for group; do
	entries=$(packages_of "$group")
	for entry in $entries; do
		is_present "$entry" || missing="$missing ${entry%:*}"
	done
done
[ -n "$missing" ] || exit 0

if ! is_debian; then
	echo "This is not Debian. If you have not yet, install its equivalents of:$missing" >&2
	exit 0
fi
echo "Installing:$missing"
as_root=
if [ "$(id -u)" != 0 ]; then
	command -v sudo >/dev/null || { echo "There is no sudo; install them as root." >&2 && exit 1; }
	as_root=sudo
fi
$as_root apt-get update -qq
# shellcheck disable=SC2086 # One word for each package.
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
