name: everycall gate
description: Counts the instructions of your benchmarks on the base and the head, and fails if they grew.

inputs:
  archive:
    description: The path or URL of the archive that `make dist` writes.
    required: true
  benchmarks:
    description: A name and a shell command on each line.
    required: true
  build:
    description: The shell command that builds a fresh checkout.
    default: ""
  base:
    description: The revision to compare with.
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
  count-options:
    description: Options for `everycall count`.
    default: --repeatable
  diff-options:
    description: Options for `everycall diff`.
    default: --fail-above=2
  results:
    description: A new directory, for the profiles and summary.md.
    default: everycall-results

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/gate.sh"'
      env:
        GATE_ARCHIVE: ${{ inputs.archive }}
        GATE_BENCHMARKS: ${{ inputs.benchmarks }}
        GATE_BUILD: ${{ inputs.build }}
        GATE_BASE: ${{ inputs.base }}
        GATE_COUNT_OPTIONS: ${{ inputs.count-options }}
        GATE_DIFF_OPTIONS: ${{ inputs.diff-options }}
        GATE_RESULTS: ${{ inputs.results }}
