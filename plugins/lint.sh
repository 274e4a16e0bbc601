#!/bin/sh
# Usage: plugins/lint.sh BUILD
# Runs clang-tidy on the plugins that BUILD has headers for, each file once.
set -eu
build=$(realpath "$1")
cd "$(dirname "$0")"

# A pass has one command for each version of LLVM, and each takes long.
mkdir -p "$build/plugins"
python3 - "$build" <<'PYTHON' | xargs -r -n 1 -P "$(nproc)" "$(command -v clang-tidy-14 || echo clang-tidy)" \
	--quiet --extra-arg=-fno-caret-diagnostics -p "$build/plugins"
import json, pathlib, sys
build = pathlib.Path(sys.argv[1])
commands = json.loads((build / "compile_commands.json").read_text())
first = {entry["file"]: entry for entry in reversed(commands) if entry["file"].endswith(".cpp")}
(build / "plugins/compile_commands.json").write_text(json.dumps(list(first.values())))
print(*first)
PYTHON
