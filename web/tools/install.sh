#!/bin/sh
# Installs the npm packages that lint and test the page, unless those of the lock file are there.
set -eu
cd "$(dirname "$0")/../.."
cmp -s package-lock.json node_modules/installed-lock.json && exit 0
npm ci --no-audit --no-fund --ignore-scripts
cp package-lock.json node_modules/installed-lock.json
