#!/usr/bin/env bash
# Fuzzes every parser under AddressSanitizer, starting from the golden files.
# Usage: tests/fuzz/run.sh [SECONDS_EACH [TARGET...]]. Needs `cargo install --locked cargo-fuzz`.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-600}
# Sanitizers are not stable yet.
export RUSTC_BOOTSTRAP=1

for target in ${2:+"${@:2}"} $([[ -n ${2:-} ]] || cargo fuzz list --fuzz-dir tests/fuzz); do
    features=
    case $target in
    filter_block | json) seeds=(formats/golden/filters formats/golden/bloom) ;;
    rocksdb_block) seeds=(formats/golden/filters formats/golden/bloom formats/golden/rocksdb) ;;
    parquet) seeds=(formats/golden/parquet/data) features=parquet ;;
    range_filter) seeds=(formats/golden/ranges) ;;
    bbloom) seeds=(tests/mutable/vectors) ;;
    xorfilter) seeds=(tests/filters/fixtures) ;;
    *) seeds=() ;;
    esac
    mkdir -p "tests/fuzz/corpus/$target"
    echo "== $target"
    cargo fuzz run --fuzz-dir tests/fuzz --codegen-units 16 --features "$features" "$target" "tests/fuzz/corpus/$target" "${seeds[@]}" -- \
        -max_total_time="$seconds" -max_len=4096 -timeout=30
done
