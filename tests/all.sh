#!/usr/bin/env bash
# Formatting, lints, documentation, and every feature's tests against the real systems.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/packages.sh

step() {
    echo "== [${SECONDS}s] $*"
    "$@"
}

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
step need_packages g++ libclang-dev redis-server python3-venv rocksdb-tools cmake make pkg-config
step tests/install_s3_server.sh "$target"
[[ -x $target/venv/bin/pip ]] || step python3 -m venv "$target/venv"
export PATH=$target/venv/bin:$target/bin:$PATH
step pip install --quiet --disable-pip-version-check --requirement tests/requirements.txt
step tests/install_duckdb1.sh "$target"

step cargo fmt --all --check
step ruff format --check --exclude '*.md'
step ruff check
step mypy
for features in --no-default-features --features=default --all-features; do
    step cargo clippy --locked --all-targets "$features" -- -D warnings
done
step cargo clippy --locked --all-targets --package segfilter-python -- -D warnings
RUSTDOCFLAGS="-D warnings" step cargo doc --locked --no-deps --all-features

step cargo test --locked --no-default-features --features cli --test filters --test cli -- golden policy feature
step cargo test --locked --all-features
for example in lsm catalog bit_store parquet rocksdb slatedb datafusion object_store; do
    step "$target/debug/examples/$example"
done
step python formats/read_bloom.py
SEGFILTER=$target/debug/segfilter SEGFILTER_DUCKDB1=$target/duckdb1/bin/python step pytest --quiet
step tests/install_wheel.sh "$target"
step stubtest --mypy-config-file pyproject.toml segfilter._native
step pytest --quiet bindings/python/tests
step cargo test --locked --package segfilter-c --test header
step bindings/c/tests/run.sh
echo "== [${SECONDS}s] all passed"
