#!/bin/sh
# Checks the layout of the page and its tests with Prettier, their code with ESLint, and the JSDoc
# types with tsc.
set -eu
cd "$(dirname "$0")/.."
web/tools/install.sh
node_modules/.bin/prettier --log-level=warn --check "web/**/*.{js,css}" "{tests/view/browser,bench}/*.js"
node_modules/.bin/eslint --config web/tools/eslint.config.js web tests/view/browser bench/*.js
node_modules/.bin/tsc --project web/tools/tsconfig.json
