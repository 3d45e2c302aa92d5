#!/usr/bin/env bash
# Runs `build` and `index` on a disk that is really full: a small tmpfs in a mount namespace of their own.
# Needs Linux, with user namespaces allowed.
set -euo pipefail
cd "$(dirname "$0")/.."
tests=(test --locked --test cli --test parquet)
cargo "${tests[@]}" --no-run

TMPDIR=$(mktemp --directory)
export TMPDIR
trap 'rmdir "$TMPDIR"' EXIT
unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=16m tmpfs "$TMPDIR" && exec "$@"' - \
    cargo "${tests[@]}" -- --ignored on_a_full_disk
