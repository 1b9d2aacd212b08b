#!/bin/sh
# Formats, lints and type-checks all TypeScript and Python. It changes no file.
set -eu
cd "$(dirname "$0")/.."

deno=$(scripts/tool.sh deno)
export DENO_NO_UPDATE_CHECK=1 DENO_DIR="$PWD/.cache/deno-files"
for verb in 'fmt --check' lint check; do
    # shellcheck disable=SC2086 # A verb may have an option.
    git ls-files -z '*.ts' | xargs -0 "$deno" $verb --quiet --config runner/bench/peers/deno.json
done

if [ -n "$(git ls-files '*.py')" ]; then
    python=$(scripts/tool.sh python)
    git ls-files -z '*.py' | xargs -0 "$python" -m ruff format --check --no-cache --line-length 120
    git ls-files -z '*.py' | xargs -0 "$python" -m ruff check --no-cache
    git ls-files -z '*.py' | xargs -0 "$python" -m mypy --strict --cache-dir .cache/mypy
fi
