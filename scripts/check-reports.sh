#!/bin/sh
# Opens a report in Chromium, and lints the example workflow. It needs root only to install a missing Chromium.
set -eu
cd "$(dirname "$0")/.."

if ! command -v chromium >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium
fi
if ! command -v actionlint >/dev/null; then
    PATH=$(scripts/install.sh actionlint "$PWD/.cache" conda):$PATH
fi

actionlint docs/examples/github-actions.yml
cargo build --locked
exec scripts/with-postgres.sh "${CARGO_TARGET_DIR:-target}/debug/searchbench" \
    cargo test --workspace --locked --test suite -- --ignored gate::browser
