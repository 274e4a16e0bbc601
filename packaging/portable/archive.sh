#!/bin/sh
# Usage: archive.sh BUILD NAME
# Writes BUILD/NAME-linux-x86_64.tar.gz: an installation with the portable programs, the libraries that
# they load, and those libraries' licences. It takes the last two from Debian's packages.
set -eu
build=$1
name=$2
portable=$build/packaging/portable
tree=$portable/$name
bundle=$tree/lib/everycall/bundled
licences=$tree/share/doc/everycall/bundled
archive=$build/$name-linux-x86_64.tar.gz
umask 022

# Prints the package's row of the list.
credit() {
	cp "/usr/share/doc/$1/copyright" "$licences/$1.copyright"
	# shellcheck disable=SC2016 # These are dpkg's fields.
	dpkg-query --show --showformat="$2"'\t${Package}\t${source:Package} ${source:Version}\n' "$1:amd64"
}

rm -rf "$tree"
cmake --install "$build" --prefix "$tree" --strip >/dev/null
install --strip "$portable/everycall" "$tree/bin"
install --strip "$portable/everycall-engine" "$portable/everycall-view" "$tree/libexec/everycall"
mkdir "$bundle" "$licences"

# libdebuginfod is loaded only when it is needed, so no program lists it.
debuginfod=$(cc -print-file-name=libdebuginfod.so.1)
listing=$(ldd "$build/everycall" "$build/everycall-engine" "$build/everycall-view" "$debuginfod")
libraries=$(echo "$listing" | sed -n 's|^\t[^/]*\(/.*\) (0x.*|\1|p' | sort -u)
{
	echo "These libraries are Debian's, unchanged. For the source of one, see its source package at"
	echo "https://snapshot.debian.org/. Each package's licence is in PACKAGE.copyright, which may refer to"
	printf 'common-licenses/.\n\nLibrary\tPackage\tSource package\n'
	credit libiberty-dev libiberty.a
	for library in $libraries "$debuginfod"; do
		file=${library##*/}
		install --mode=755 "$library" "$bundle/$file"
		owner=$(dpkg-query --search "*/lib/x86_64-linux-gnu/$file")
		credit "${owner%%:*}" "$file"
	done
} >"$licences/README"
cp -RL /usr/share/common-licenses "$licences"

tar --create --gzip --file="$archive" --directory="$portable" --owner=0 --group=0 --sort=name "$name"
rm -rf "$tree"
echo "Wrote $archive"
