#!/bin/sh -e
npm install --no-audit --no-fund --ignore-scripts --loglevel=error
# The plugin names benchmarks by their paths in a repository.
git init --quiet
# CodSpeed's runner starts Node with the flags that the plugin asks for.
CODSPEED_ENV=runner CODSPEED_RUNNER_MODE=instrumentation \
	node --input-type=commonjs --print 'require("@codspeed/core").getV8Flags().join(" ")' >flags.txt
