#!/usr/bin/env bash
# Uses the last commit as its users would, outside the checkout: from its package and from a git URL.
# It compiles RocksDB unless ROCKSDB_LIB_DIR names a build of it.
set -euo pipefail
cd "$(dirname "$0")/.."
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")/install
export CARGO_TARGET_DIR
url=file://$PWD
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

cargo package --quiet --locked --no-verify
mkdir "$work/package"
tar --extract --strip-components 1 --directory "$work/package" --file "$CARGO_TARGET_DIR"/package/segfilter-*.crate
cd "$work"

for source in "--path package" "--git $url segfilter"; do
    echo "== cargo install $source"
    # shellcheck disable=SC2086
    cargo install --quiet --locked --force --root . $source
    seq 1000 | bin/segfilter build - -o keys.segf
    [[ $(bin/segfilter query keys.segf 17) == 17 ]]
done

python3 -m venv builder
builder/bin/pip install --quiet --disable-pip-version-check build
# This builds the wheel from the source distribution.
builder/bin/python -m build --outdir dist "${url#file://}/bindings/python" >build.log 2>&1 || { cat build.log; exit 1; }
awk '/^```/ { inside = $0 == "```python"; next } inside' package/README.md >example.py
[[ -s example.py ]]
for source in dist/*-abi3-*.whl dist/*.tar.gz "git+$url#subdirectory=bindings/python"; do
    echo "== pip install $source"
    python3 -m venv --clear fresh
    fresh/bin/pip install --quiet --disable-pip-version-check --no-cache-dir "$source"
    fresh/bin/python example.py
    [[ $(fresh/bin/segfilter query keys.segf 17) == 17 ]]
done

cargo new --quiet --vcs none dependent
awk '/^```/ { inside = $0 == "```rust"; next } inside' package/README.md >dependent/src/main.rs
cp package/Cargo.lock dependent
for source in 'path = "../package"' "git = \"$url\""; do
    for features in '' '"rocksdb"'; do
        echo "== the README's example, with $source and the features [$features]"
        sed -i '/^segfilter/d' dependent/Cargo.toml
        echo "segfilter = { $source, default-features = false, features = [$features] }" >>dependent/Cargo.toml
        TMPDIR=$work cargo run --quiet --manifest-path dependent/Cargo.toml
    done
done

echo "== features that must not turn others on"
enabled() { cargo tree --quiet --edges normal --format '{p} {f}' "$@"; }
rocksdb=$(enabled --manifest-path dependent/Cargo.toml --package rocksdb --depth 0)
[[ $rocksdb == *" raw-ptr" && $rocksdb != *default* ]]
object_store=$(enabled --manifest-path package/Cargo.toml --no-default-features --features object-store)
[[ $object_store != *parquet* ]]

cd package
for feature in $(sed -n '/^\[features\]/,/^$/s/^\([a-z-]*\) = .*/\1/p' Cargo.toml); do
    echo "== $feature alone"
    cargo clippy --quiet --locked --no-default-features --features "$feature" -- -D warnings
done
